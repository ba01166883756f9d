"""What the workflow's rules run: `python -m gibbsfield.study.jobs RESULTS JOB ARGUMENT…`.

A study starts hundreds of these processes, so each job imports only what it uses.
"""

import json
import sys
from collections.abc import Callable, Sequence
from itertools import chain, product
from pathlib import Path
from typing import TYPE_CHECKING

from gibbsfield.errors import InputError, SamplingError
from gibbsfield.io.atomic import replacing
from gibbsfield.study import archive, fingerprint

if TYPE_CHECKING:
    from gibbsfield.study.design import Design, Theta


def _design(order: str) -> "Design":
    from gibbsfield.study.config import Study
    from gibbsfield.study.design import Design

    told = json.loads(order)
    if told["text"] != fingerprint.text("numbers") and told["code"] != fingerprint.code("numbers"):
        raise InputError("gibbsfield's code changed during the run; start the run again")
    return Design(Study.model_validate(told["study"]), told["seed"], told["code"])


def _thetas(design: "Design", output: Path, key: str, codes: Sequence[str]) -> list["Theta"]:
    """The θ that a file's name asks for, if the file belongs to this design."""
    if output.parent.name != key or not set(codes) <= design.by_code.keys():
        raise InputError(f"{output.name} is of an earlier config or code; start the run again")
    return [design.by_code[code] for code in codes]


def theory(results: Path, order: str, output: str) -> None:
    from gibbsfield.study.predictions import members

    design, path = _design(order), Path(output)
    thetas = _thetas(design, path, design.theory_key, path.stem.split("."))
    archive.write(path, chain.from_iterable(members(design, theta) for theta in thetas))


def sketch(results: Path, order: str, output: str) -> None:
    from gibbsfield.study.sketches import members

    design, path = _design(order), Path(output)
    _thetas(design, path, design.theory_key, [])
    archive.write(path, members(design))


def simulate(results: Path, order: str, output: str) -> None:
    from gibbsfield.study.chunks import Chunk
    from gibbsfield.study.runner import members

    design, path = _design(order), Path(output)
    chunk = Chunk.named(path.stem)
    thetas = _thetas(design, path, design.chunk_key, chunk.thetas)
    parts = (members(design, *part) for part in product(thetas, chunk.ranges))
    archive.write(path, chain.from_iterable(parts))


def gather(results: Path, order: str, digest: str, output: str, *inputs: str) -> None:
    from gibbsfield.study.gather import gather

    gather(_design(order), [Path(name) for name in inputs], digest, Path(output))


def summarise(results: Path, dataset: str, summary: str, *show: str) -> None:
    from gibbsfield.study.results import summarise

    summarise(Path(dataset), Path(summary), show)


def draw(results: Path, *summaries: str) -> None:
    from gibbsfield.study.results import draw

    for summary in summaries:
        draw(Path(summary), results)


def tables(results: Path, *summaries: str) -> None:
    from gibbsfield.study.results import write_tables

    write_tables([Path(name) for name in summaries], results)


def verdict(results: Path, *summaries: str) -> None:
    from gibbsfield.study.results import verdict

    passed, text = verdict([Path(name) for name in summaries])
    print(text)
    sys.exit(not passed)


def docs(results: Path) -> None:
    from gibbsfield.study.results import refresh_docs

    refresh_docs(results, Path.cwd())


def analyse(results: Path, order: str, digest: str, output: str) -> None:
    import netCDF4

    from gibbsfield.analysis.data_analysis import DataAnalysis, run

    told = json.loads(order)
    with replacing(output) as partial:
        run(DataAnalysis.model_validate(told["analysis"]), partial, told["seed"])
        with netCDF4.Dataset(partial, "a") as dataset:
            dataset.fingerprint = digest


def present(results: Path, dataset: str) -> None:
    from gibbsfield.analysis.data_analysis import present

    present(dataset, results)


_COMPILING: list[Callable[..., None]] = [theory, sketch, simulate, analyse]
_JOBS: list[Callable[..., None]] = [gather, summarise, draw, tables, verdict, docs, present]
_JOBS += _COMPILING


def main(results: str, name: str, *arguments: str) -> None:
    job = next(job for job in _JOBS if job.__name__ == name)
    if job in _COMPILING:
        from gibbsfield.study.compile_lock import lock_numba_compilation

        lock_numba_compilation()
    try:
        job(Path(results), *arguments)
    except (InputError, SamplingError, OSError) as error:
        sys.exit(f"gibbsfield {name}: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
