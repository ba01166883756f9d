"""Copy originals to their public names."""

import shutil
from pathlib import Path

from gibbsfield.io.atomic import replacing
from gibbsfield.study.jobs import logged

with logged(snakemake.log[0]):
    # Whether a user's output gives a figure, a table or both is known only once it has run. Its
    # files go first, so that the declared ones mark the job as complete.
    targets = {name: Path(snakemake.params.folder, name) for name in snakemake.params.optional}
    targets |= dict(zip(snakemake.params.files, snakemake.output, strict=True))
    for name, target in targets.items():
        for folder in snakemake.input.originals:
            if Path(folder, name).exists():
                with replacing(target) as file:
                    shutil.copyfile(Path(folder, name), file)
