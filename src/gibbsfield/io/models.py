"""Read a model from a family's text, a YAML file, or what such a file holds."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from gibbsfield.errors import InputError
from gibbsfield.model.families import FAMILIES, as_model, read_call
from gibbsfield.model.local import Statistics, named_functions
from gibbsfield.model.model import Model


def load_model(
    description: str | Mapping[str, Any], *, dim: int | None = None, q: int | None = None
) -> Model:
    """Build a model. `dim` and `q` stand in for a family's arguments where they are left out."""
    if isinstance(description, str) and _is_file_name(description):
        try:
            with Path(description).open("rb") as file:
                return _completed(yaml.load(file, _Loader), dim, q)
        except OSError as error:
            raise InputError(f"{Path(description).absolute()}: {error.strerror}") from None
        except (yaml.YAMLError, InputError) as error:
            raise InputError(f"{description}: {error}") from None
    return _completed(description, dim, q)


def dimension(statistics: Statistics | None) -> int | None:
    """The number of indices that the statistics' sites have."""
    return next(iter(named_functions(statistics).values())).dim if statistics else None


def _is_file_name(description: str) -> bool:
    """No family has a dot or a slash outside its brackets."""
    path = Path(description)
    return read_call(description)[0].lower() not in FAMILIES and (
        bool(path.suffix) or len(path.parts) > 1 or path.is_file()
    )


def _completed(description: Any, dim: int | None, q: int | None) -> Model:
    if isinstance(description, str):
        name, arguments, options = read_call(description)
        if family := FAMILIES.get(name.lower()):
            names = list(inspect.signature(family).parameters)
            positional = dict(zip(names, arguments, strict=False))
            if len(positional) == len(arguments) and not positional.keys() & options.keys():
                implied = {k: v for k, v in {"dim": dim, "q": q}.items() if v and k in names}
                description = {"family": name} | implied | positional | options
    return as_model(description)


class _Loader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would drop a parameter without a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise InputError(f"the key {twice[0]!r} stands twice. Rename or delete one.")
        return super().construct_mapping(node, deep)
