"""The commands. Each checks its input, calls the library and hands the result on.

The library is imported inside the commands: it takes a second, and `--help` needs none of it.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import gibbsfield as gf
from gibbsfield.cli import options, study_commands, words
from gibbsfield.cli.destinations import Destinations
from gibbsfield.cli.ownership import PLOT_TITLE
from gibbsfield.errors import InputError

if TYPE_CHECKING:
    from gibbsfield.io.reading_options import ReadingOptions

app = typer.Typer(
    help="Efficient estimation of local statistics in lattice Gibbs fields.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Expressions are full of square brackets.
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        print("gibbsfield", gf.__version__)
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def theory(
    model: options.Model,
    theta: options.Theta,
    statistic: options.Statistics = None,
    estimators: options.Estimators = None,
    stderr: Annotated[
        float | None,
        Option(metavar="SE", help="Also give the sites needed for this standard error."),
    ] = None,
    fit: Annotated[
        str | None, Option(metavar="MODEL", help="Give the limits when this other model is fitted.")
    ] = None,
    tolerance: Annotated[
        float | None, Option(metavar="X", help="The relative error asked of variances.")
    ] = None,
    engine: options.Engine = "auto",
    seed: options.Seed = 0,
    json: options.Json = False,
    output: options.Output = None,
    force: options.Force = False,
) -> None:
    """Means and asymptotic variances at a given θ."""
    destinations = Destinations(json, output, force=force, inputs=[model, fit])
    values = words.theta(theta)
    statistics = words.statistics(statistic)
    if stderr is not None and not statistics:
        raise InputError("--stderr needs a --statistic, whose standard error it is.")
    from gibbsfield.cli import reports
    from gibbsfield.io.models import dimension, load_model

    loaded = load_model(model, dim=dimension(statistics))
    result = gf.theory(
        loaded,
        values,
        statistics,
        estimators=words.estimators(estimators),
        stderr=stderr,
        fit=None if fit is None else load_model(fit, dim=loaded.dim),
        tolerance=tolerance,
        engine=engine,
        seed=seed,
    )
    destinations.send(result, lambda: reports.theory(result, stderr, fit))


@app.command()
def sample(
    model: options.Model,
    theta: options.Theta,
    shape: Annotated[str, Option(metavar="64x64", help="The window's sides.")],
    replicates: Annotated[int, Option(min=1, metavar="N", help="How many fields.")] = 1,
    boundary: Annotated[
        str, Option(metavar="KIND", help="infinite (a window of the infinite field) or periodic.")
    ] = "infinite",
    sweeps: Annotated[
        int | None, Option(min=1, metavar="N", help="Run a plain chain: an approximate draw.")
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, metavar="N", help="The default is a fresh one, which is shown.")
    ] = None,
    json: options.Json = False,
    output: options.Output = None,
    force: options.Force = False,
) -> None:
    """Draw fields from a model, exactly by default."""
    destinations = Destinations(json, output, force=force, inputs=[model])
    values = words.theta(theta)
    sides = words.shape(shape)
    from gibbsfield.cli import console, reports
    from gibbsfield.io.models import load_model

    loaded = load_model(model, dim=len(sides))
    with console.progress("Drawing") as progress:
        field = gf.sample(
            loaded,
            values,
            sides,
            replicates=replicates,
            seed=seed,
            boundary=boundary,
            sweeps=sweeps,
            progress=progress,
        )
    result = field.to_dataset().assign_attrs(field.attrs)
    destinations.send(result, lambda: reports.sample(field, show_values=output is None))


@app.command()
@options.reads_data
def estimate(
    file: options.File,
    *,
    reading: "ReadingOptions",
    model: options.Model,
    statistic: options.Statistics,
    estimators: options.Estimators = None,
    boundary: options.Boundary = None,
    level: Annotated[float, Option(metavar="P", help="The intervals' coverage.")] = 0.95,
    bootstrap: Annotated[
        int | None,
        Option(
            min=0,
            metavar="N",
            help="Bootstrap draws; 0 for none. The default is 999 for a small field.",
        ),
    ] = None,
    engine: options.Engine = "auto",
    seed: options.Seed = 0,
    json: options.Json = False,
    output: options.Output = None,
    force: options.Force = False,
    plot: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Draw the data, the fit and the intervals: .png, .pdf or .svg."
        ),
    ] = None,
) -> None:
    """Estimate from a data file, and test the model."""
    destinations = Destinations(json, output, plot, force=force, inputs=[file, model])
    statistics = words.statistics(statistic) or {}
    from gibbsfield.analysis.data_file import DataFile, model_for
    from gibbsfield.cli import console, reports
    from gibbsfield.estimators.registry import DEFAULT, resolve_all

    # A typing mistake should not wait for a large file.
    loaded = model_for(model, file, reading, statistics)
    loaded.statistics(statistics)
    chosen = resolve_all(words.estimators(estimators) or DEFAULT)
    data_file = DataFile.read(file, loaded, reading, boundary)
    with console.progress("Estimating") as progress:
        result = data_file.estimate(
            statistics,
            estimators=chosen,
            level=level,
            bootstrap=bootstrap,
            engine=engine,
            seed=seed,
            progress=progress,
        )
    # Files come before the screen, where a closed pipe ends the command.
    try:
        if plot is not None:
            from gibbsfield.analysis import pictures
            from gibbsfield.analysis import plot as data_plot

            with console.progress("Plotting"):
                data_plot.save(
                    pictures.with_pictures(result, data_file, seed, chosen),
                    [plot],
                    Title=PLOT_TITLE,
                )
    finally:
        destinations.send(result, lambda: reports.estimate(result, model))


@app.command()
@options.reads_data
def compare(
    file: options.File,
    *,
    reading: "ReadingOptions",
    model: Annotated[
        list[str],
        Option("--model", "-m", metavar="MODEL", help=f"{options.MODEL_HELP} Repeat for each."),
    ],
    boundary: options.Boundary = None,
    seed: options.Seed = 0,
    json: options.Json = False,
    output: options.Output = None,
    force: options.Force = False,
) -> None:
    """Rank models of one data file by AIC and BIC."""
    destinations = Destinations(json, output, force=force, inputs=[file, *model])
    from gibbsfield.analysis.data_file import DataFile, model_for
    from gibbsfield.cli import console, reports

    models = {text: model_for(text, file, reading) for text in model}
    data_file = DataFile.read(file, models[model[0]], reading, boundary)
    with console.progress("Fitting"):
        result = data_file.credited(gf.compare(models, **data_file.arguments, seed=seed))
    destinations.send(result, lambda: reports.compare(result))


app.command()(study_commands.plan)
app.command()(study_commands.init)
app.command()(study_commands.export)
