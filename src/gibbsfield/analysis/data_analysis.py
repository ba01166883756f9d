"""Analyses of data files, listed in the workflow's config so that they regenerate with the rest.

The Snakefile imports this module, so the numerical stack is imported only when a job runs.
"""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from gibbsfield.errors import InputError
from gibbsfield.estimators import registry
from gibbsfield.io.reading_options import ReadingOptions

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

FilePath = str | PathLike[str]

# The columns of each table, by the ending of its name.
_TABLES = {
    "": ["value", "stderr", "lower", "upper", "p_value", "outcome", "holds", "p_pooled"],
    ".parameters": ["moments", "theta_hat", "theta_stderr", "theta_lower", "theta_upper"],
    ".transitions": [],  # A chain's; see `transition_table`.
}


class DataAnalysis(ReadingOptions):
    """What `gibbsfield estimate` takes, with a name for the results and a credit for the data."""

    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")
    path: str
    credit: str = Field("", description="Who collected the data; shown with every result.")
    model: str | dict[str, Any]
    statistics: dict[str, str] = Field(min_length=1)
    estimators: list[str] = Field(list(registry.DEFAULT), min_length=1)
    boundary: Literal["infinite", "periodic"] | None = None
    level: float = Field(0.95, gt=0, lt=1)
    bootstrap: int | None = Field(None, ge=0)


def check(analysis: DataAnalysis, folder: FilePath = ".") -> None:
    """Raise InputError for a model, statistic, option or estimator that a job would refuse.

    `folder` holds the modules of the user's own estimators.
    """
    from gibbsfield.analysis.data_file import model_for
    from gibbsfield.fitting.problem import EstimationProblem
    from gibbsfield.inference.estimator_set import EstimatorSet
    from gibbsfield.io.readers.reading import Reading

    # An edit to a model file would not rerun the job, as one to the config does.
    if isinstance(analysis.model, str) and Path(analysis.model).is_file():
        raise InputError("the model is a file name; write its states and potential in the config")
    if not Path(analysis.path).is_file():
        raise InputError(f"there is no file {Path(analysis.path).absolute()}")
    model = model_for(analysis.model, analysis.path, analysis, analysis.statistics)
    states = None if model.continuous else model.finite_states
    Reading(**analysis.keywords, states=states, dim=model.dim).check()
    problem = EstimationProblem(model, model.statistics(analysis.statistics))
    EstimatorSet(problem, registry.resolve_all(analysis.estimators, folder))


def has_transitions(analysis: DataAnalysis) -> bool:
    """Whether the analysis fits a finite chain. The data file is not read."""
    from gibbsfield.analysis.data_file import model_for

    model = model_for(analysis.model, analysis.path, analysis, analysis.statistics)
    is_fitted = any(registry.traits(label).is_model_fit for label in analysis.estimators)
    return is_fitted and model.words is not None


def outputs(name: str, transitions: bool = True) -> list[str]:
    """An analysis's files, under the results folder: each table twice, and then the figure."""
    endings = [ending for ending in _TABLES if transitions or ending != ".transitions"]
    stems = [f"tables/applications/{name}{ending}" for ending in endings]
    tables = [stem + suffix for stem in stems for suffix in (".csv", ".tex")]
    return tables + [f"figures/applications/{name}{suffix}" for suffix in (".pdf", ".png")]


def run(
    analysis: DataAnalysis,
    data_path: FilePath,
    dataset_path: FilePath,
    seed: int,
    folder: FilePath = ".",
) -> None:
    """Estimate from the file at `data_path`, and store the result with its figure's pictures."""
    from gibbsfield.analysis.data_file import DataFile, model_for
    from gibbsfield.analysis.pictures import with_pictures
    from gibbsfield.io.atomic import replacing

    model = model_for(analysis.model, data_path, analysis, analysis.statistics)
    data_file = DataFile.read(data_path, model, analysis, analysis.boundary)
    if data_file.first.ndim > model.dim:
        raise InputError(
            f"{analysis.path} holds replicates, but an analysis is of one θ; save one field"
        )
    chosen = registry.resolve_all(analysis.estimators, folder)
    result = data_file.estimate(
        analysis.statistics,
        estimators=chosen,
        level=analysis.level,
        bootstrap=analysis.bootstrap,
        seed=seed,
    )
    result = with_pictures(result, data_file, seed, chosen).assign_attrs(
        analysis=analysis.name,
        credit=analysis.credit,
        config=analysis.model_dump_json(exclude={"path"}),
    )
    with replacing(dataset_path) as partial:
        result.to_netcdf(partial)


def present(dataset_path: FilePath, paths: Sequence[FilePath]) -> None:
    """Write the tables and the figure from the dataset alone, to `paths` in `outputs`' order.

    `paths` has places for the transitions in any case, but only a chain's are written.
    """
    import xarray as xr

    from gibbsfield.analysis import plot

    result = xr.load_dataset(dataset_path)
    remaining = map(Path, paths)
    for columns in _TABLES.values():
        csv, tex = next(remaining), next(remaining)
        if columns or "transition" in result:
            _write_table(result, columns, csv=csv, tex=tex)
    plot.save(result, remaining)


def _frame(result: "xr.Dataset", columns: list[str]) -> "pd.DataFrame":
    from gibbsfield.analysis import transition_table

    if not columns:
        return transition_table.frame(result)
    chosen = result.rename(theta="theta_hat")[columns]
    if result["p_pooled"].isnull():
        chosen = chosen.drop_vars("p_pooled", errors="ignore")
    order = [dim for dim in ("statistic", "estimator", "parameter") if dim in chosen.dims]
    return chosen.to_dataframe(order).reset_index()


def _write_table(result: "xr.Dataset", columns: list[str], *, csv: Path, tex: Path) -> None:
    from gibbsfield.io.atomic import replacing
    from gibbsfield.io.csv_tables import write_csv
    from gibbsfield.io.latex_text import escape_latex
    from gibbsfield.io.text_tables import latex
    from gibbsfield.style import themes

    frame = _frame(result, columns)
    advice = result["advice"].item() if "advice" in result else ""
    caveat = result.attrs["caveat"]
    credit = result.attrs["credit"]
    write_csv(frame.assign(advice=advice, caveat=caveat, credit=credit), csv.with_suffix(""))

    level = f"Intervals are at {100 * result.attrs['level']:g}%."
    note = " ".join(filter(None, [advice, caveat, level, f"Data: {credit}" if credit else ""]))
    table = latex(frame.drop(columns="outcome", errors="ignore"), themes.current())
    with replacing(tex) as partial:
        partial.write_text(f"{table}\\par{{\\footnotesize {escape_latex(note)}\\par}}\n", "ascii")
