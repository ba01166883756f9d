"""Write the config's named tables and numbers."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import pandas as pd

from gibbsfield.errors import InputError
from gibbsfield.io.atomic import replacing
from gibbsfield.io.csv_tables import write_csv
from gibbsfield.study.named import layout, selection, typeset
from gibbsfield.study.named.entries import NUMBERS_FILE, Named, NamedNumber, NamedTable


def write(named: Named, sources: Mapping[str, Path], folder: Path) -> None:
    """Write `named.files()` under `folder`. `sources` says where each of `named.sources()` lies.

    If any entry is at fault, all that are get named, and nothing is written.
    """

    @cache
    def read(source: str) -> pd.DataFrame:
        if not sources[source].is_file():
            raise InputError(f"{source} was not written; its output must return a DataFrame")
        return selection.read(sources[source])

    frames = {}
    texts = {NUMBERS_FILE: ""} if named.numbers else {}
    faults = []
    for place, entry in named.entries():
        name = place.partition(".")[2]
        try:
            if isinstance(entry, NamedTable):
                columns = layout.table(read(entry.source), entry, named)
                frames[f"tables/{name}"] = pd.concat([each.data for each in columns], axis=1)
                texts[f"tables/{name}.tex"] = typeset.latex_table(columns, entry.errors)
            elif isinstance(entry, NamedNumber):
                cell = layout.number(read(entry.source), entry, named)
                texts[NUMBERS_FILE] += typeset.latex_macros(name, cell, entry.errors)
        except InputError as error:
            faults.append(f"{place}: {error}")
    if faults:
        raise InputError("\n".join(faults))
    for stem, frame in frames.items():
        write_csv(frame, folder / stem)
    for file, text in texts.items():
        with replacing(folder / file) as partial:
            partial.write_text(text, encoding="ascii")
