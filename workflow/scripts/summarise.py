"""Reduce a study's dataset to its summary."""

from gibbsfield.io.atomic import new_folder
from gibbsfield.study.digests import verify
from gibbsfield.study.jobs import logged

with logged(snakemake.log[0]), new_folder(snakemake.output.folder) as folder:
    from gibbsfield.study.dataset import netcdf
    from gibbsfield.study.scheduling import copied
    from gibbsfield.study.summary import summarise

    verify(snakemake.params.code)
    summary = folder / copied.public_name(snakemake.wildcards.study)
    summarise(snakemake.input.dataset, summary, snakemake.params.show)
    with netcdf(summary, "a") as file:
        file.setncattr(copied.CODE, snakemake.params.code["digest"])
