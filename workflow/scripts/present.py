"""Write a data analysis's tables and figure."""

from gibbsfield.io.atomic import new_folder
from gibbsfield.study.digests import verify
from gibbsfield.study.jobs import logged

with logged(snakemake.log[0]), new_folder(snakemake.output.folder) as folder:
    from gibbsfield.analysis.data_analysis import outputs, present
    from gibbsfield.appearance import Appearance
    from gibbsfield.style import theme

    verify(snakemake.params.code)
    paths = [folder / path for path in outputs(snakemake.wildcards.analysis)]
    with theme(Appearance(**snakemake.params.get("appearance", {}))):
        present(snakemake.input.dataset, paths)
