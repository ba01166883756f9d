"""The long jobs of the workflow, as commands: `python -m gibbsfield.study.jobs --help`.

Each reads the study from a file of settings, and never from the config, which may have changed
since the run began. A run starts hundreds of them, so each imports only what it uses.
"""

import gc
import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from traceback import print_exc
from typing import TYPE_CHECKING, Any

from gibbsfield.errors import InputError, SamplingError
from gibbsfield.io.atomic import replacing
from gibbsfield.study import digests

if TYPE_CHECKING:
    from gibbsfield.study.chunks import Chunk
    from gibbsfield.study.design import Design
    from gibbsfield.study.simulation import Simulation

# Imports make many lasting objects, and searching them for garbage takes a tenth of a short job.
OBJECTS_BETWEEN_COLLECTIONS = 500_000
_EXPECTED_ERRORS = (InputError, SamplingError, OSError)  # their messages need no traceback


def settings_of(
    config: dict[str, Any], seed: int, modules: Path, code: dict[str, Any]
) -> dict[str, Any]:
    """What a job's file of settings holds."""
    return {
        "config": config,
        "seed": seed,
        "modules": str(modules),
        "code": digests.with_bytes(code),
    }


def read_settings(file: str | Path) -> dict[str, Any]:
    settings = json.loads(Path(file).read_bytes())
    digests.verify(settings["code"])
    return settings


def design_of(settings: dict[str, Any]) -> "Design":
    from gibbsfield.study.config import Study
    from gibbsfield.study.design import Design

    study = Study.model_validate(settings["config"])
    return Design(study, settings["seed"], Path(settings["modules"]))


def _simulation_of(settings: dict[str, Any]) -> "Simulation":
    from gibbsfield.study.settings import SimulationSettings
    from gibbsfield.study.simulation import Simulation

    simulated = SimulationSettings.model_validate(settings["config"])
    return Simulation(simulated, settings["seed"], Path(settings["modules"]))


def _chunk_of(given: Namespace) -> "Chunk":
    from gibbsfield.study.chunks import Chunk, Range, Share, Target

    thetas = tuple(tuple(map(float, text.split(","))) for text in given.theta)
    if given.precision is None:
        return Chunk(thetas, tuple(map(Range.parse, given.replicates)))
    part, parts = given.share
    target = Target(given.precision, given.sides)
    return Chunk(thetas, share=Share(target, part, parts, tuple(given.done)))


def _integers(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(",")))


def simulate(settings: dict[str, Any], given: Namespace) -> None:
    from gibbsfield.study import archive, pilots, runner

    chunk = _chunk_of(given)
    entries = pilots.archive_entries if chunk.share else runner.archive_entries
    archive.write(given.output, chunk, entries(_simulation_of(settings), chunk))


def theory(settings: dict[str, Any], given: Namespace) -> None:
    from gibbsfield.study import archive, predictions

    chunk = _chunk_of(given)
    entries = predictions.archive_entries(_simulation_of(settings), chunk, given.tolerance)
    archive.write(given.output, chunk, entries)


def figure_theory(settings: dict[str, Any], given: Namespace) -> None:
    from gibbsfield.study import figure_file

    figure_file.write(design_of(settings), settings["parts"], given.output)


def gather(settings: dict[str, Any], output: Path, inputs: Mapping[str, Sequence[Any]]) -> None:
    """A short job, and so a rule's script. `inputs` lists its `replicates`, `theory` and
    `for_figures`.
    """
    from gibbsfield.study import gather as gathering
    from gibbsfield.study.scheduling import earlier

    replicates, theory, figures = (
        list(map(Path, inputs[kind])) for kind in ("replicates", "theory", "for_figures")
    )
    keys = {"fingerprint": settings["fingerprint"], **settings["keys"]}
    common = design_of(settings), output, keys
    for_figures = figures[0] if figures else None
    if "earlier" in settings:
        source = earlier.locate(**settings["earlier"])
        gathering.remake(*common, earlier=source, for_figures=for_figures)
    else:
        gathering.gather(*common, replicates=replicates, theory=theory, for_figures=for_figures)


def analyse(settings: dict[str, Any], given: Namespace) -> None:
    from gibbsfield.analysis.data_analysis import DataAnalysis, run
    from gibbsfield.study.dataset import netcdf

    analysis = DataAnalysis.model_validate(settings["config"])
    with replacing(given.output) as file:
        run(analysis, given.data, file, settings["seed"], settings["modules"])
        if digests.file_digest(given.data) != settings["data"]:
            raise InputError(f"{given.data} changed during the run; start the run again")
        with netcdf(file, "a") as dataset:
            dataset.fingerprint = settings["fingerprint"]


_JOBS = {"simulate": simulate, "theory": theory, "figure_theory": figure_theory, "analyse": analyse}


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="python -m gibbsfield.study.jobs", description=__doc__)
    parser.add_argument("job", choices=_JOBS)
    parser.add_argument("settings", type=Path, help="a file that the rule write_settings made")
    parser.add_argument("output", type=Path)
    parser.add_argument("--theta", action="append", default=[], help="as 0.1,0.2; may be repeated")
    parser.add_argument("--replicates", action="append", default=[], help="as side16_0-512")
    parser.add_argument("--precision", type=float, help="in the place of --replicates")
    parser.add_argument("--sides", type=_integers, help="as 16,64,512")
    parser.add_argument("--share", type=_integers, help="as 1,3 for the first of three jobs")
    parser.add_argument("--done", type=_integers, action="append", help="for each θ, by side")
    parser.add_argument("--tolerance", type=float, help="of the theory")
    parser.add_argument("--data", type=Path, help="the file to analyse")
    return parser


def run(arguments: Sequence[str]) -> None:
    given = _parser().parse_args(arguments)
    _JOBS[given.job](read_settings(given.settings), given)


@contextmanager
def whole_process() -> Iterator[None]:
    """For a process that does one job: it starts and ends quickly, and fails with one line."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    except _EXPECTED_ERRORS as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        print("KeyboardInterrupt", file=sys.stderr)  # by which the run tells it from a failure
        sys.exit(1)
    except Exception:
        print_exc()
        sys.exit(1)
    gc.freeze()  # Python would search every object once more on its way out.


@contextmanager
def logged(log: str) -> Iterator[None]:
    """The same for a rule's script, whose output Snakemake does not send to the log."""
    file = open(log, "w", encoding="utf-8")  # noqa: SIM115
    with file, redirect_stdout(file), redirect_stderr(file), whole_process():
        yield


if __name__ == "__main__":
    with whole_process():
        from gibbsfield.sampling.compile_lock import lock_numba_compilation

        lock_numba_compilation()
        run(sys.argv[1:])
