"""Write a job's settings as JSON."""

import json

from gibbsfield.io.atomic import replacing
from gibbsfield.study.jobs import logged

with logged(snakemake.log[0]), replacing(snakemake.output[0]) as file:
    file.write_text(json.dumps(snakemake.params.settings, indent=1), encoding="ascii")
