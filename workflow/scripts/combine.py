"""Write the tables over all studies, and the verdict. A mismatch is a result, not a failure."""

from pathlib import Path

from gibbsfield.io.atomic import new_folder
from gibbsfield.study.digests import verify
from gibbsfield.study.jobs import logged

with logged(snakemake.log[0]), new_folder(snakemake.output.folder) as folder:
    from gibbsfield.study.presentation.tables import write_combined
    from gibbsfield.study.verdict import verdict

    verify(snakemake.params.code)
    summaries = [next(Path(each).glob("summaries/*.nc")) for each in snakemake.input.summaries]
    checked = snakemake.params.checked
    labels = snakemake.params.labels
    if summaries:
        write_combined(summaries, folder, checked, labels, snakemake.params.own_names)
    (folder / "verdict.txt").write_text(verdict(summaries, checked).text, encoding="utf-8")
