"""The results that go into a supplement: all that is small, and enough to draw the rest again."""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import xarray as xr

from gibbsfield import user_code
from gibbsfield.appearance import Appearance
from gibbsfield.errors import InputError
from gibbsfield.study import outputs, scaffold
from gibbsfield.study.dataset import open_study
from gibbsfield.study.presentation.draw import draw
from gibbsfield.study.scheduling import copied, public
from gibbsfield.study.scheduling.run import VERDICT, Run
from gibbsfield.study.supplement import excerpt

_MOST_NAMED = 3  # files in a message


def check_finished(run: Run, configs: Sequence[Path]) -> None:
    """Raise InputError unless the results are whole, unedited, and of this config and code."""
    if run.kept:
        raise InputError(
            f"{run.kept[0]} was made by another config or release, so the supplement's config and "
            "code would not give its numbers. Run the study without keep_datasets first"
        )
    lacking = [file for file in run.stale if file != VERDICT and not file.startswith("originals/")]
    lacking += run.to_set_aside
    if not Path(run.root, VERDICT).exists() or run.combined.folder in run.stale:
        lacking.append(VERDICT)
    if lacking:
        names = ", ".join(list(dict.fromkeys(lacking))[:_MOST_NAMED])
        raise InputError(
            f"{run.root} does not hold a finished run of {', '.join(map(str, configs))} as it now "
            f"stands (missing or out of date: {names}). Run Snakemake first, and give export the "
            "same --configfile and --config"
        )


def write(run: Run, folder: Path) -> None:
    root = Path(run.root)
    # The PNGs only repeat the PDFs, at several times their size.
    made = [file for file in run.public_files if (root / file).exists()]
    names = [file for file in made if not file.endswith(".png")]
    names += [copied.public_name(study) for study in run.studies]
    names += [files.dataset for files in run.analyses.values()]
    scaffold.copy_files({name: root / name for name in names}, folder)
    public.list_as_own(folder, made)
    for study, files in run.studies.items():
        if outputs.reads_replicates(files.show):
            _write_excerpt(run, study, folder)


def _write_excerpt(run: Run, study: str, folder: Path) -> None:
    """Draw the user's own outputs once more, to see which replicates they read."""
    files = run.studies[study]
    target = folder / copied.excerpt_name(study)
    if files.excerpt:
        scaffold.copy_files({files.excerpt: Path(run.root, files.excerpt)}, folder)
        return
    source = Path(run.root, files.dataset)
    with open_study(source) as dataset:
        keys = copied.excerpt_keys(dataset.attrs["fingerprint"], files.show, Path(run.modules))
        watched, read = excerpt.watched(dataset)
        draw_own_outputs(run, study, watched)
    excerpt.write(source, read, target, **{copied.EXCERPT_KEYS: json.dumps(keys)})


def draw_own_outputs(run: Run, study: str, dataset: xr.Dataset) -> list[str]:
    """Draw them once more, and return the files that come out otherwise than in the results."""
    files = run.studies[study]
    with TemporaryDirectory() as folder:
        draw(
            Path(run.root, copied.public_name(study)),
            folder,
            list(filter(user_code.is_reference, files.show)),
            dataset=dataset,
            folder=run.modules,
            appearance=Appearance.model_validate(files.appearance),
        )
        again = scaffold.files_in(Path(folder))
        there = {name: Path(run.root, name) for name in again if Path(run.root, name).exists()}
        return [name for name in there if there[name].read_bytes() != again[name].read_bytes()]
