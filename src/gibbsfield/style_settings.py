"""The config's `style`: matplotlib's settings, from files or written out, and a figure's width.

The Snakefile loads this module, so matplotlib is imported only where there is something to check.
"""

import difflib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from gibbsfield.errors import InputError

# pt is TeX's point, in which LaTeX reports \the\columnwidth. bp is the PDF's.
_PER_INCH = {"": 1, "in": 1, "mm": 25.4, "cm": 2.54, "pt": 72.27, "bp": 72, "pc": 72.27 / 12}
_NARROWEST = 1.5  # inches; one panel with its ticks
_WIDEST = 30  # inches; a poster. A larger number is millimetres or points without their unit.
_BEFORE_COMMENT = re.compile(r'(?:[^#"]|"[^"]*")*')  # in a line of a style file


def _inches(width: Any) -> float:
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*", str(width).lower())
    if not match or match[2] not in _PER_INCH:
        raise InputError(f"give a width in inches, or as 84mm, 8.4cm or 240pt, not {width!r}")
    inches = float(match[1]) / _PER_INCH[match[2]]
    if not _NARROWEST <= inches <= _WIDEST:
        raise InputError(
            f"a width of {width} is {inches:.3g} inches, and must be {_NARROWEST} to {_WIDEST}. "
            "A bare number is in inches; give a unit, as in 84mm"
        )
    return inches


Width = Annotated[float, BeforeValidator(_inches, json_schema_input_type=float | str)]


def _dotted(settings: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """`font: {size: 9}` is `font.size: 9`."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        name = f"{prefix}{key}"
        flat |= _dotted(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


class Style(BaseModel):
    """A matplotlib style's file or name, or a mapping of `file`, `width` and rc settings."""

    file: list[str] = Field(
        default=[], description="Style files, or names of matplotlib's own styles."
    )
    width: Width | None = Field(default=None, description="In inches, or as 84mm, 8.4cm or 240pt.")
    settings: dict[str, Any] = Field(default={}, description="They may also stand beside `width`.")

    @model_validator(mode="before")
    @classmethod
    def _any_form(cls, entries: Any) -> Any:
        if entries is None or isinstance(entries, str | list):
            entries = {"file": entries}
        if not isinstance(entries, Mapping):
            return entries
        rest = dict(entries)
        file = rest.pop("file", None) or []
        width = rest.pop("width", None)
        for group in ("settings", "rc"):
            if isinstance(rest.get(group), Mapping):
                rest |= rest.pop(group)
        files = file if isinstance(file, list) else [file]
        return {"file": files, "width": width, "settings": _dotted(rest)}

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: Any) -> dict[str, Any]:
        files = [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]
        keys = {"file": {"anyOf": files}, "width": {"type": ["number", "string"]}}
        mapping = {"type": "object", "properties": keys}
        return {"description": cls.__doc__, "anyOf": [*files, mapping]}

    def files(self, folder: str | os.PathLike[str] = ".") -> list[Path]:
        """The user's files that it reads. Matplotlib's own styles are not among them."""
        paths = (Path(folder, name) for name in self.file)
        return [path for path in paths if path.is_file()]

    def read(self, folder: str | os.PathLike[str] = ".") -> dict[str, Any]:
        """All its rc settings. A later file overrides an earlier one, and `settings` both."""
        found: dict[str, Any] = {}
        for name in self.file:
            found |= _checked(_read_style(_style_path(name, folder)), f"style {name}")
        return found | _checked(self.settings, "style")


def _style_path(name: str, folder: str | os.PathLike[str]) -> Path:
    import matplotlib

    own = Path(matplotlib.get_data_path(), "stylelib").glob("[!_]*.mplstyle")
    built_in = {path.stem: path for path in own} | {"default": Path(os.devnull)}
    if Path(folder, name).is_file():
        return Path(folder, name)
    if name not in built_in:
        raise InputError(
            f"style: {name!r} is not a file, nor one of matplotlib's styles{_hint(name, built_in)}"
        )
    return built_in[name]


def _read_style(path: Path) -> dict[str, str]:
    """Matplotlib's own reader only warns of a misspelt key, and its values are not JSON."""
    settings = {}
    for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        if entry := _BEFORE_COMMENT.findall(line)[0].strip():
            key, _, value = (part.strip() for part in entry.partition(":"))
            settings[key] = re.sub(r'^"([^"]*)"$', r"\1", value)
    return settings


def _checked(settings: dict[str, Any], place: str) -> dict[str, Any]:
    for key, value in settings.items():
        from matplotlib import RcParams

        if key not in RcParams.validate:
            hint = _hint(key, [*RcParams.validate, "file", "width"])
            raise InputError(f"{place}: {key!r} is not a setting of matplotlib{hint}")
        try:
            RcParams.validate[key](value)
        except (ValueError, TypeError) as error:
            raise InputError(f"{place}: {key} cannot be {value!r}: {error}") from None
    return settings


def _hint(word: str, known: Iterable[str]) -> str:
    near = difflib.get_close_matches(word, list(known), 1)
    return f"; did you mean {near[0]!r}?" if near else ""
