"""Join a study's chunks into its dataset."""

from pathlib import Path

from gibbsfield.study.jobs import design_of, logged, read_settings

with logged(snakemake.log[0]):
    from gibbsfield.study.gather import gather

    settings = read_settings(snakemake.input.settings)
    gather(
        design_of(settings),
        Path(snakemake.output.dataset),
        replicates=[Path(file) for file in snakemake.input.replicates],
        theory=[Path(file) for file in snakemake.input.theory],
        for_figures=next(map(Path, snakemake.input.for_figures), None),
        fingerprint=settings["fingerprint"],
    )
