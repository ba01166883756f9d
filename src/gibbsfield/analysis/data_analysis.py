"""Analyses of data files, listed in the workflow's config so that they regenerate with the rest.

The Snakefile imports this module, so the numerical stack is imported only when a job runs.
"""

from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from gibbsfield.errors import InputError

_TABLES = {
    "": ["value", "stderr", "lower", "upper", "p_value", "outcome"],
    ".parameters": ["moments", "theta_hat", "theta_stderr", "theta_lower", "theta_upper"],
}


def _as_written(word: Any) -> Any:
    if isinstance(word, bool):
        raise ValueError("YAML reads yes, no, on, off, true and false as truth values; quote it")
    return word


Word = Annotated[str | int | float, BeforeValidator(_as_written)]


class Reading(BaseModel):
    """The options of `read_fields`."""

    model_config = ConfigDict(extra="forbid")

    coords: list[str] | None = None
    value: str | int | None = None
    labels: list[Word] | None = None
    missing: list[Word] | None = None
    threshold: float | Literal["median"] | None = None
    bins: int | list[float] | None = None
    rescale: tuple[float, float] | None = None
    thin: int = Field(1, ge=1)
    group: str | None = None
    select: list[Word] | None = None


class DataAnalysis(Reading):
    """What `gibbsfield estimate` takes, with a name for the results and a credit for the data."""

    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")
    path: str
    credit: str = Field("", description="Who collected the data; shown with every result.")
    model: str | dict[str, Any]
    statistics: dict[str, str] = Field(min_length=1)
    estimators: list[str] = Field(["empirical", "efficient"], min_length=1)
    boundary: Literal["infinite", "periodic"] | None = None
    level: float = Field(0.95, gt=0, lt=1)
    bootstrap: int | None = Field(None, ge=0)

    @property
    def reading(self) -> dict[str, Any]:
        return self.model_dump(include=set(Reading.model_fields))


def check(application: DataAnalysis) -> None:
    """Raise InputError for a model, statistic or estimator that a job would refuse."""
    from gibbsfield.analysis.data_file import model_for
    from gibbsfield.fitting.problem import EstimationProblem
    from gibbsfield.inference.estimator_set import EstimatorSet

    # An edit to a model file would not rerun the job, as one to the config does.
    if isinstance(application.model, str) and Path(application.model).is_file():
        raise InputError("the model is a file name; write its states and potential in the config")
    if not Path(application.path).is_file():
        raise InputError(f"there is no file {application.path}")
    statistics = application.statistics
    model = model_for(application.model, application.path, application.reading, statistics)
    EstimatorSet(EstimationProblem(model, model.statistics(statistics)), application.estimators)


def outputs(name: str) -> list[str]:
    """What `present` writes, under the results folder."""
    tables = [f"tables/applications/{name}{part}" for part in _TABLES]
    return [table + suffix for table in tables for suffix in (".csv", ".tex")] + [
        f"figures/applications/{name}{suffix}" for suffix in (".pdf", ".png")
    ]


def run(application: DataAnalysis, dataset_path: str | PathLike[str], seed: int) -> None:
    """Estimate, and store the result with the pictures that its figure shows."""
    from gibbsfield.analysis.data_file import DataFile, model_for
    from gibbsfield.analysis.pictures import with_pictures
    from gibbsfield.io.atomic import replacing

    path, reading, statistics = application.path, application.reading, application.statistics
    model = model_for(application.model, path, reading, statistics)
    observed = DataFile.read(path, model, reading, application.boundary)
    if observed.first.ndim > model.dim:
        raise InputError(f"{path} holds replicates, but an analysis is of one θ; save one field")
    options = application.model_dump(include={"estimators", "level", "bootstrap"})
    result = with_pictures(observed.estimate(statistics, seed=seed, **options), observed, seed)
    result.attrs |= {
        "analysis": application.name,
        "credit": application.credit,
        "config": application.model_dump_json(exclude={"path"}),
    }
    with replacing(dataset_path) as partial:
        result.to_netcdf(partial)


def present(dataset_path: str | PathLike[str], results_folder: str | PathLike[str]) -> None:
    """Write the tables and the figure from the dataset alone."""
    import xarray as xr

    from gibbsfield.analysis import plot as data_plot
    from gibbsfield.io.atomic import replacing
    from gibbsfield.io.csv_tables import write_csv
    from gibbsfield.io.text_tables import escape_latex, latex

    result = xr.load_dataset(dataset_path)
    name, credit = result.attrs["analysis"], result.attrs["credit"]
    advice = result["advice"].item() if "advice" in result else ""
    notes = {"advice": advice, "caveat": result.attrs["caveat"], "credit": credit}
    level = f"Intervals are at {100 * result.attrs['level']:g}%."
    note = " ".join(filter(None, [advice, notes["caveat"], level, credit and f"Data: {credit}"]))
    for part, columns in _TABLES.items():
        stem = Path(results_folder, "tables", "applications", name + part)
        chosen = result.rename(theta="theta_hat")[columns]
        order = [dim for dim in ("statistic", "estimator", "parameter") if dim in chosen.dims]
        frame = chosen.to_dataframe(order).reset_index()
        write_csv(frame.assign(**notes), stem)
        with replacing(f"{stem}.tex") as partial:
            text = latex(frame.drop(columns="outcome", errors="ignore"))
            partial.write_text(
                f"{text}\\par{{\\footnotesize {escape_latex(note)}\\par}}\n", "ascii"
            )
    figures = [Path(results_folder, x) for x in outputs(name) if x.startswith("figures/")]
    data_plot.save(result, figures)
