"""From a study's dataset to its summary, and from summaries to tables, figures and a verdict."""

from gibbsfield.study.results.judgement import verdict
from gibbsfield.study.results.summary import Pathlike, summarise
from gibbsfield.study.results.tables import write_tables

__all__ = ["draw", "summarise", "verdict", "write_tables"]


def draw(summary_path: Pathlike, results_folder: Pathlike) -> None:
    """Write all that `catalogue.outputs` lists for one study."""
    # Only the jobs that draw should wait for matplotlib and seaborn to load.
    from gibbsfield.study.results import figures

    figures.draw(summary_path, results_folder)
