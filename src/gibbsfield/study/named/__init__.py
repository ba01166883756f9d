"""The config's `tables` and `numbers`: chosen cells of a run's CSV files, for a manuscript.

The Snakefile imports this module, so it loads no pandas. `write` does the work of the job.
"""

from gibbsfield.study.named.entries import (
    Named,
    NamedNumber,
    NamedTable,
    Numbers,
    Tables,
)

__all__ = ["Named", "NamedNumber", "NamedTable", "Numbers", "Tables"]
