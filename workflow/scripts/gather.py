"""Write a study's dataset, from its chunks or from an earlier dataset with the same numbers."""

from pathlib import Path

from gibbsfield.study.jobs import gather, logged, read_settings

with logged(snakemake.log[0]):
    settings = read_settings(snakemake.input.settings)
    gather(settings, Path(snakemake.output.dataset), dict(snakemake.input.items()))
