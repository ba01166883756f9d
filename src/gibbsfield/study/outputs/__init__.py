"""The outputs that a study can `show`: the built-in kinds, and users' own functions.

Each other file in this folder is the kind of its name, and ends with its `OUTPUT`. Nothing else
lists the kinds. The Snakefile reads them, so none imports a plotting library when it is loaded.
"""

import inspect
import re
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from gibbsfield import user_code
from gibbsfield.errors import InputError
from gibbsfield.study.presentation.output import Contents, Output
from gibbsfield.user_code import Folder

__all__ = ["Contents", "Output"]

_HERE = Path(__file__).parent
_PACKAGE = _HERE.parents[1]

KINDS = tuple(sorted(file.stem for file in _HERE.glob("[a-z]*.py")))
DEFAULT_SHOW = ("variance", "convergence")


def _as_rst(text: str) -> str:
    """Plain text as reStructuredText, with `code` between backticks."""
    parts = " ".join(text.split()).split("`")
    if len(parts) % 2 == 0:  # a backtick with no partner is only a character
        parts = ["`".join(parts)]
    parts[::2] = [re.sub(r"([\\`*_|:])", r"\\\1", part) for part in parts[::2]]
    return "``".join(parts)


COMBINED_CAPTIONS = {
    "asymptotic_variance": _as_rst(
        """The limit of |V|·Var for each θ, statistic and estimator. `simulated` is extrapolated
        over the window sides from the replicates alone. `z` is its distance from `theory` in
        standard errors. `note` says why the verdict leaves a row out. `missing_share` is the
        largest share of a side's replicates for which the empirical value stands in."""
    ),
    "finite_windows": _as_rst(
        """Bias, |V|·Var, mean squared error, gain and coverage at each window side. The gain is
        the empirical estimator's mean squared error over this one's, on the same fields. `outside`
        counts fits outside Dobrushin's region. `missing` counts replicates with no value, for
        which the empirical value stands in."""
    ),
    "theta_estimates": _as_rst(
        """Bias, root mean squared error, standard errors and intervals of each estimator's θ̂, at
        each window side. The `missing` replicates have no θ̂, and cannot enter."""
    ),
}
COMBINED_TABLES = tuple(
    f"tables/{table}.{suffix}" for table in COMBINED_CAPTIONS for suffix in ("csv", "tex")
)


def find(entry: str, folder: Folder = ".") -> Output:
    """The output that an entry of `show` names."""
    if user_code.is_reference(entry):
        return _users_output(user_code.load(entry, folder))
    if entry not in KINDS:
        raise InputError(
            f"cannot show {entry!r}; choose from {', '.join(KINDS)}, or name a module:function"
        )
    return import_module(f"{__name__}.{entry}").OUTPUT


def _users_output(function: user_code.UserFunction) -> Output:
    try:
        inspect.signature(function.function).bind("study", **function.settings)
    except TypeError as error:
        raise InputError(
            f"{function.label} must take the study as its one positional argument: {error}"
        ) from None
    return Output(function)


def _kinds(show: Sequence[str]) -> list[str]:
    return [entry for entry in show if not user_code.is_reference(entry)]


def built_in(show: Sequence[str]) -> list[Output]:
    return [find(kind) for kind in _kinds(show)]


def reads_replicates(show: Sequence[str]) -> bool:
    """A user's output gets the whole dataset. The built-in ones need only its summary."""
    return any(map(user_code.is_reference, show))


def extra_theory(show: Sequence[str]) -> list[str]:
    """What `figure_theory` must add to the dataset."""
    return sorted({output.extra_theory for output in built_in(show) if output.extra_theory})


def check_needs(show: Sequence[str], contents: Contents) -> None:
    for kind in _kinds(show):
        for need in find(kind).needs:
            if not need.is_met(contents):
                raise InputError(f"{kind} needs {need.words}")


def check(show: Sequence[str], contents: Contents, folder: Folder = ".") -> None:
    """Raise InputError for an output that could not be made."""
    by_name: dict[str, str] = {}
    for entry in show:
        find(entry, folder)
        key = name(entry).lower()  # some file systems ignore case
        if key in by_name:
            raise InputError(f"{by_name[key]!r} and {entry!r} would write the same files")
        by_name[key] = entry
    check_needs(show, contents)


def name(entry: str) -> str:
    """What file names call an output: `methods:zipper(rows=50)` is `zipper_rows_50`.

    It has no hyphen, so two studies never share a file.
    """
    label = user_code.label_of(entry).replace("-", "m")  # for minus
    return "_".join(re.findall(r"[\w.]+", label))


def stem(study: str, entry: str) -> str:
    return f"{study}-{name(entry)}"


def files(study: str, entry: str) -> list[str]:
    """An output's paths under the results folder. A user's writes those that its result fills."""
    paths = [f"figures/{stem(study, entry)}.{suffix}" for suffix in ("pdf", "png", "csv")]
    if user_code.is_reference(entry) or find(entry).has_table:
        paths += [f"tables/{stem(study, entry)}.{suffix}" for suffix in ("csv", "tex")]
    return paths


def captions(show: Sequence[str], folder: Folder = ".") -> dict[str, str]:
    """For the report, by the outputs' names, in reStructuredText."""
    return {name(entry): _as_rst(_docstring(entry, folder)) for entry in show}


def _docstring(entry: str, folder: Folder) -> str:
    if user_code.is_reference(entry):
        return inspect.getdoc(user_code.load(entry, folder).function) or f"From {entry}."
    return inspect.getdoc(find(entry).function) or ""


def _sources(*places: str) -> list[Path]:
    return sorted(file for place in places for file in _PACKAGE.glob(place))


def _kind_files(show: Sequence[str]) -> list[Path]:
    return [_HERE / f"{kind}.py" for kind in _kinds(show)]


def summary_sources(show: Sequence[str]) -> list[Path]:
    """The code that a study's summary depends on, besides that of its dataset."""
    names = ("extrapolation", "limit_fit", "running_moments", "traits", "window_variance")
    helpers = [f"study/{name}.py" for name in names]
    return _sources("study/summary/*.py", *helpers) + _kind_files(show)
