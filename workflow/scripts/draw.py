"""Draw what a study's `show` lists."""

from contextlib import nullcontext
from pathlib import Path

from gibbsfield.io.atomic import new_folder
from gibbsfield.study.digests import verify
from gibbsfield.study.jobs import logged

with logged(snakemake.log[0]), new_folder(snakemake.output.folder) as folder:
    from gibbsfield.appearance import Appearance
    from gibbsfield.study.dataset import open_study
    from gibbsfield.study.presentation.draw import draw

    verify(snakemake.params.code)
    dataset_path = snakemake.input.dataset
    with open_study(dataset_path) if dataset_path else nullcontext() as dataset:
        draw(
            Path(snakemake.input.summary, "summaries", f"{snakemake.wildcards.study}.nc"),
            folder,
            snakemake.params.show,
            dataset=dataset,
            folder=snakemake.params.modules,
            appearance=Appearance(**snakemake.params.get("appearance", {})),
        )
