"""The options that commands share, with their help."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gibbsfield.cli import words

MODEL_HELP = "A family, such as ising or 'potts(4)', or a YAML file."

File = Annotated[
    Path, Argument(metavar="FILE", help="A table, array, image, raster or FASTA file.")
]
Model = Annotated[str, Option("--model", "-m", metavar="MODEL", help=MODEL_HELP)]
Theta = Annotated[
    str, Option("--theta", metavar="LIST", help="θ: 0.05,0.2 or field=0.05,coupling=0.2.")
]
Statistics = Annotated[
    list[str] | None,
    Option(
        "--statistic",
        "-s",
        metavar="[NAME=]EXPR",
        help="A local function, such as 'diagonal=x[0,0]*x[1,1]'. Repeat for more.",
    ),
]
Estimators = Annotated[
    list[str] | None,
    Option(
        "--estimators",
        "--estimator",
        metavar="LIST",
        help="Names, with any settings in brackets, or your own as module:function. An unknown "
        "name lists the built-in ones.",
    ),
]
Boundary = Annotated[
    str | None,
    Option(
        "--boundary",
        metavar="KIND",
        help="infinite (a window of the infinite field) or periodic (a torus). The default is "
        "what a netCDF file says, or else infinite.",
    ),
]
Engine = Annotated[
    str, Option("--engine", metavar="NAME", help="auto, or monte_carlo to force simulation.")
]
Seed = Annotated[int, Option("--seed", min=0, metavar="N", help="For anything that is simulated.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object in place of the tables.")]
Output = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE.nc", help="Write the result as netCDF.")
]
Force = Annotated[
    bool, Option("--force", help="Replace an output file even if gibbsfield did not write it.")
]

# How each field of `ReadingOptions` is typed: what reads its text, an example, and its help.
READING: dict[str, tuple[Callable[[Any], Any], str, str]] = {
    "coords": (words.split, "ROW,COL", "A long table's coordinate columns, in array-axis order."),
    "value": (str, "NAME", "The column, netCDF variable or band to read."),
    "sequence": (words.split, "FIRST,LAST", "The columns that hold one sequence a row."),
    "where": (words.conditions, "NAME=LIST", "Keep the rows with these values. Repeat for more."),
    "group": (words.split, "LIST", "The columns that split a long table into pooled fields."),
    "select": (words.split, "LIST", "The groups, FASTA records or sheets to keep."),
    "labels": (words.labels, "LIST", "The file's label for each state in turn; 'A|B' joins two."),
    "missing": (words.split, "LIST", "Labels that mean unobserved, besides empty, NA and NaN."),
    "threshold": (str, "CUT", "A number, or median. Values above it take the second state."),
    "bins": (words.bins, "LIST|N", "Cut points, or a count of equal-frequency bins."),
    "rescale": (words.split, "LOW,HIGH", "For continuous states: map this range onto [0, 1]."),
    "thin": (str, "N", "Keep each N-th site along every axis."),
}
_REPEATABLE = ("where",)


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's argument `reading` by an option for each field of `ReadingOptions`."""

    @wraps(command)
    def wrapper(**given: Any) -> None:
        from gibbsfield.io.reading_options import ReadingOptions  # pydantic would slow `--help`.

        texts = {name: given.pop(name) for name in READING}
        typed = {name: READING[name][0](text) for name, text in texts.items() if text is not None}
        command(**given, reading=ReadingOptions.from_keywords(typed))

    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    for name, (_, example, help_text) in READING.items():
        kind = list[str] if name in _REPEATABLE else str
        option = Option(f"--{name}", metavar=example, help=help_text)
        parameters.append(
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[kind | None, option],
            )
        )
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapper
