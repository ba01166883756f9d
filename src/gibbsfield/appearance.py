"""How results are shown: the config's `labels`, `style` and `title`. No number depends on them.

The Snakefile loads this module, so matplotlib is imported only where there is something to check.

Text that is ready to be shown is *markup*: `$…$` is mathematics, and `\\$` is a dollar sign. Only
a label is written as markup. `as_markup` makes it of any other text.
"""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict

from gibbsfield.errors import InputError
from gibbsfield.estimators.registry import NAMES
from gibbsfield.style_settings import Style

_DOLLAR = re.compile(r"(?<!\\)\$")
_ASSIGNED = re.compile(r"[^\s=,()]+(?= ?=)")  # the name in `coupling=0.2`
_CALL = re.compile(r"(\w+)(\(.*\))")
_MODULE = re.compile(r"^[\w.]+:(?=\w)")
_TEX = re.compile(r"\\[A-Za-z(]|[_^]\{")
_FORMULA = re.compile(r"\$[^\s$](?:[^$]*[^\s$])?\$(?!\d)")  # and not two prices
# What YAML makes of \b, \t, \P and the like between double quotes. A line break is allowed.
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x85\u2028\u2029]")
SINGLE_QUOTES = "use single quotes, as in '$\\beta$'"

BUILT_IN = "builtin."  # before a key, it means our word or column, and never a name of the user's
# Our words in full, for where one of the user's names would read the same.
IN_FULL = {
    "gamma": "Dobrushin's γ",
    "side": "window side",
    "theta": "whole θ",
    "state": "state of a site",
    "theory": "theoretical value",
    "simulated": "simulated value",
    "limit": "limiting value",
    "diameter": "diameter in sites",
    "bias": "bias of the estimate",
    "coverage": "coverage of the intervals",
    "skewness": "skewness of the estimate",
}
_LETTERS = {r"$\gamma$": "γ", r"$\theta$": "θ"}


def _texts(labels: Any) -> Any:
    """YAML reads a name or label such as 2 as a number."""

    def text(value: Any) -> Any:
        return str(value) if type(value) in (int, float) else value

    if not isinstance(labels, Mapping):
        return labels
    return {text(name): text(label) for name, label in labels.items()}


Labels = Annotated[dict[str, str], BeforeValidator(_texts)]


def as_markup(text: str) -> str:
    """Markup that shows `text` as it is."""
    return text.replace("$", r"\$")


def pieces(markup: str) -> list[str]:
    """Plain text and mathematics in turn, without their dollars. The first and last are text."""
    parts = _DOLLAR.split(markup)
    parts[::2] = [part.replace(r"\$", "$") for part in parts[::2]]
    return parts


def label_key(name: str) -> str:
    """A name as labels are matched: an estimator's module and spaces do not count."""
    bare = _MODULE.sub("", name)
    return re.sub(r"\s", "", bare).replace('"', "'") if _CALL.fullmatch(bare) else bare


class Appearance(BaseModel):
    """All that a drawing takes from the config. It names no file, so it can be a drawing's key."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    labels: dict[str, str] = {}
    title: str = ""
    width: float | None = None  # inches
    settings: dict[str, Any] = {}  # matplotlib's rc settings
    estimators: list[str] = []  # those of the whole config that compete for colours
    names: list[str] = []  # the user's own, which win their labels over our words

    @classmethod
    def of(
        cls,
        style: Style | None = None,
        labels: Mapping[str, str] | None = None,
        title: str = "",
        folder: str | os.PathLike[str] = ".",
        *,
        width: float | None = None,
        estimators: Iterable[str] = (),
        names: Iterable[str] = (),
    ) -> Self:
        """Read and check a config's entries. `width`, in inches, overrides the style's.

        `estimators` are the labels of all in the config, so that each has one look throughout.
        """
        style = style or Style()
        settings = style.read(folder)
        labels = dict(sorted((labels or {}).items()))
        for name, label in labels.items():
            _check_label(name, label, settings)
        _check_characters(f"the title {title!r}", title)
        return cls(
            labels=labels,
            title=title,
            width=width or style.width,
            settings=settings,
            estimators=sorted(set(estimators) - set(NAMES)),
            names=sorted(set(names)),
        )

    def knowing(self, names: Iterable[str]) -> Self:
        """With more of the user's names."""
        return self.model_copy(update={"names": sorted({*self.names, *names})})

    def raw_tex(self) -> list[str]:
        """A warning for each text that looks like mathematics, but will be shown as typed."""
        warnings = [
            f"the label of {name!r}, '{label}', is shown as typed; put its mathematics between $ "
            "and $, as in '$\\hat f$'"
            for name, label in self.labels.items()
            if any(map(_TEX.search, pieces(label)[::2]))
        ]
        for text in {self.title, *self.names} - set(self.labels):
            if _TEX.search(text) or _FORMULA.search(text):
                key = "title" if text == self.title else "the name"
                warnings.append(
                    f"{key} '{text}' is plain text, and is shown as typed. For mathematics make "
                    f"it a word, such as mine, and add labels: {{mine: '{text}'}}"
                )
        return sorted(warnings)

    def missing_fonts(self) -> list[str]:
        """A warning if the style's font is not installed, since matplotlib then takes another."""
        fonts = {key: value for key, value in self.settings.items() if key.startswith("font.")}
        if "font.family" not in fonts or _uses_latex(self.settings):
            return []
        from matplotlib import rc_context, rcParams

        with rc_context(fonts):  # type: ignore[arg-type]
            if any(map(is_installed, rcParams["font.family"])):
                return []
        return [
            f"style: no font is installed for {fonts['font.family']!r}; figures get DejaVu Sans"
        ]

    def label(self, name: str) -> str:
        """The markup that shows a name.

        With no label of its own, `field=0 coupling=0.2` or `mixed(weight=0.25)` takes those of
        the names in it.
        """
        by_key = {label_key(key): label for key, label in self.labels.items()} | self.labels
        for key in (name, label_key(name)):
            if key in by_key:
                return by_key[key]
        head, rest = call.groups() if (call := _CALL.fullmatch(name)) else ("", name)
        rest = _ASSIGNED.sub(lambda word: by_key.get(word[0], word[0]), as_markup(rest))
        return by_key.get(head, head) + rest

    def word(self, key: str, default: str) -> str:
        """The markup of one of our own words, which never takes the label of a user's name."""
        if BUILT_IN + key in self.labels:
            return self.labels[BUILT_IN + key]
        if key in self.labels and key not in self.names:
            return self.labels[key]
        shown = {_LETTERS.get(label, label) for label in map(self.label, self.names)}
        return IN_FULL.get(key, default) if shown & {key, default} else default


def is_installed(family: str) -> bool:
    """Whether matplotlib, as it is now set, finds a font for a family such as serif or Arial."""
    from matplotlib.font_manager import FontProperties, findfont

    try:
        findfont(FontProperties(family=[family]), fallback_to_default=False)
    except ValueError:
        return False
    return True


def _uses_latex(settings: Mapping[str, Any]) -> bool:
    from matplotlib.rcsetup import validate_bool

    return validate_bool(settings.get("text.usetex", False))


def _check_characters(place: str, text: str) -> None:
    if _CONTROL.search(text):
        raise InputError(
            f"{place} has a control character. Between double quotes YAML reads \\b or \\t as one; "
            + SINGLE_QUOTES
        )


def _check_label(name: str, label: str, settings: Mapping[str, Any]) -> None:
    place = f"the label of {name!r}, {label!r},"
    _check_characters(place, label)
    parts = pieces(label)
    if len(parts) % 2 == 0:
        raise InputError(f"{place} has a $ with no partner. Write \\$ for a dollar sign")
    for formula in parts[1::2]:
        if "\n" in formula:
            raise InputError(f"{place} has a line break in a formula. Use single quotes")
        from matplotlib.mathtext import MathTextParser

        if _uses_latex(settings):
            return  # LaTeX knows more than matplotlib, and the user's own macros
        try:
            MathTextParser("path").parse(f"${formula}$")
        except ValueError as error:
            reason = str(error).strip().splitlines()[-1]
            raise InputError(f"{place} is not mathematics that can be drawn: {reason}") from None
