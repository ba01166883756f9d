"""Write the config's named tables and numbers."""

from pathlib import Path

from gibbsfield.io.atomic import new_folder
from gibbsfield.study.digests import verify
from gibbsfield.study.jobs import logged

with logged(snakemake.log[0]), new_folder(snakemake.output.folder) as folder:
    from gibbsfield.study.named import Named
    from gibbsfield.study.named.write import write

    verify(snakemake.params.code)
    originals = zip(snakemake.params.sources, snakemake.input.originals, strict=True)
    files = {source: Path(original, source) for source, original in originals}
    write(Named.model_validate(snakemake.params.settings), files, folder)
