"""Draw what a study's `show` lists."""

from pathlib import Path

from gibbsfield.io.atomic import new_folder
from gibbsfield.study.digests import verify
from gibbsfield.study.jobs import logged

with logged(snakemake.log[0]), new_folder(snakemake.output.folder) as folder:
    from gibbsfield.study.presentation.draw import draw

    verify(snakemake.params.code)
    draw(
        Path(snakemake.input.summary, "summaries", f"{snakemake.wildcards.study}.nc"),
        folder,
        snakemake.params.show,
        dataset_path=snakemake.input.dataset or None,
        folder=snakemake.params.modules,
    )
