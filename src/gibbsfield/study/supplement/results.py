"""The results that go into a supplement: all that is small, and enough to draw the rest again."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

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
    lacking = [file for file in run.stale if file != VERDICT and not file.startswith("originals/")]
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
    with open_study(source) as dataset, TemporaryDirectory() as unused:
        fingerprint = dataset.attrs.get("fingerprint")
        watched, read = excerpt.watched(dataset)
        draw(
            folder / copied.public_name(study),
            unused,
            list(filter(user_code.is_reference, files.show)),
            dataset=watched,
            folder=run.modules,
            appearance=Appearance.model_validate(files.appearance),
        )
    key = copied.excerpt_key(fingerprint, files.show, Path(run.modules))
    excerpt.write(source, read, target, **{copied.EXCERPT_KEY: key})
