"""Reduce a study's dataset to its summary."""

from gibbsfield.io.atomic import new_folder
from gibbsfield.study.digests import verify
from gibbsfield.study.jobs import logged

with logged(snakemake.log[0]), new_folder(snakemake.output.folder) as folder:
    from gibbsfield.study.summary import summarise

    verify(snakemake.params.code)
    summary = folder / "summaries" / f"{snakemake.wildcards.study}.nc"
    summarise(snakemake.input.dataset, summary, snakemake.params.show)
