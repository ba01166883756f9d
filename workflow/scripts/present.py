"""Write a data analysis's tables and figure."""

from gibbsfield.io.atomic import new_folder
from gibbsfield.study.digests import verify
from gibbsfield.study.jobs import logged

with logged(snakemake.log[0]), new_folder(snakemake.output.folder) as folder:
    from gibbsfield.analysis.data_analysis import outputs, present

    verify(snakemake.params.code)
    paths = [folder / path for path in outputs(snakemake.wildcards.analysis)]
    present(snakemake.input.dataset, paths)
