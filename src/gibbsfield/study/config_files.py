"""Read config files as Snakemake does, and refuse YAML that would not mean what it seems to."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from snakemake.common.configfile import load_configfile
from snakemake.utils import update_config

from gibbsfield.appearance import SINGLE_QUOTES
from gibbsfield.errors import InputError

_NUMBER_TAGS = ("tag:yaml.org,2002:int", "tag:yaml.org,2002:float")
# YAML 1.1 reads 016 in base 8, and 16:30 in base 60.
_OTHER_BASE = re.compile(r"[-+]?0[0-9_]+|.*:.*")
_QUOTED = re.compile("'[^']*'|\"[^\"]*\"")


def merged(files: Sequence[Path]) -> dict[str, Any]:
    """What `snakemake --configfile FILE…` makes of some files: the later ones prevail."""
    entries: dict[str, Any] = {}
    for file in files:
        check_text(file)
        update_config(entries, load_configfile(str(file)))
    return entries


def changes(assignments: list[str]) -> dict[str, Any]:
    """What `snakemake --config KEY=VALUE…` makes of its arguments."""
    from snakemake.cli import parse_config  # Loads all of Snakemake.

    try:
        return parse_config(assignments)
    except ValueError as error:
        raise InputError(str(error)) from None


def module_folder(files: Sequence[Path]) -> Path:
    """The user's modules lie beside the first config file."""
    return Path(os.path.relpath(Path(files[0]).parent))


def check_text(file: Path) -> None:
    """Raise InputError for a file that is not YAML, or whose YAML would lose or change a value."""
    try:
        text = Path(file).read_text(encoding="utf-8")
        # JSON is YAML too, but for its tabs.
        with suppress(ValueError):
            json.loads(text)
            text = text.expandtabs(1)
        document = yaml.compose(text, yaml.SafeLoader)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        raise InputError(_explained(file, text, error)) from None
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise InputError(f"{file}: {error}") from None
    if not isinstance(document, yaml.MappingNode):
        raise InputError(f"{file} must hold keys, such as seed and studies")
    faults = sorted((node.start_mark.line + 1, text) for node, text in _faults(document, set()))
    if faults:
        raise InputError("\n".join(f"{file}, line {line}: {text}" for line, text in faults))


def _explained(file: Path, text: str, error: yaml.MarkedYAMLError) -> str:
    """Name the remedy where an expression or a formula was taken for YAML's own signs."""
    number = error.problem_mark.line if error.problem_mark else 0
    line = f"{text}\n".split("\n")[number].strip()
    unquoted = _QUOTED.sub("", line).partition(" #")[0]
    if "escape" in (error.problem or ""):
        cause = f"between double quotes YAML gives \\ a meaning; {SINGLE_QUOTES}"
    elif "x[" in unquoted:
        cause = 'YAML gives [ and * a meaning; put the expression in quotes, as in "x[0]*x[2]"'
    elif "$" in unquoted:
        cause = f"YAML gives brackets and braces a meaning; around a label {SINGLE_QUOTES}"
    else:
        return f"{file}: {error}"
    return f"{file}, line {number + 1}: {cause}\n  {line}"


def _faults(node: yaml.Node, seen: set[yaml.Node]) -> Iterator[tuple[yaml.Node, str]]:
    if node in seen:  # An alias leads to a node again.
        return
    seen.add(node)
    if isinstance(node, yaml.MappingNode):
        keys = set()
        for key, value in node.value:
            if str(key.value) in keys:
                yield key, f"the key {key.value!r} stands twice. Is a dash missing before it?"
            keys.add(str(key.value))
            yield from _faults(value, seen)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _faults(item, seen)
    elif node.tag in _NUMBER_TAGS and _OTHER_BASE.fullmatch(node.value):
        read = yaml.safe_load(node.value)
        yield node, f"YAML reads {node.value} as {read}. Write the plain number, or quote the text."
