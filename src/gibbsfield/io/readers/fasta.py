"""FASTA, plain or gzipped: each record is a one-dimensional field."""

import gzip
from itertools import chain
from pathlib import Path

import numpy as np
from Bio.SeqIO.FastaIO import SimpleFastaParser

from gibbsfield.errors import InputError
from gibbsfield.io.readers.grid import Grid, check_shape
from gibbsfield.io.readers.reading import UNKNOWN, Reading
from gibbsfield.io.readers.words import pick

_AMBIGUOUS = "NRYSWKMBDHV"  # IUPAC's codes for a base that is not known exactly.


def read(path: Path, options: Reading) -> dict[str, Grid]:
    options.allow("a FASTA file", "select")
    records = _records(path, options)
    sequence = "".join(records.values())
    check_shape((len(sequence),), options.dim)
    words = sorted(set(sequence))
    codes = sequence.translate({ord(word): code for code, word in enumerate(words)})
    values = np.frombuffer(codes.encode("latin-1"), np.uint8)
    # In a protein, or any other alphabet, the ambiguity codes of bases are letters like the rest.
    letters = "".join(label for labels in options.labels for label in labels).upper()
    unread = _AMBIGUOUS if set(letters) <= set("ACGTU") else "X"
    absent = np.array([w.upper() in unread and options.position(w) == UNKNOWN for w in words])

    def place(site: tuple[int, ...]) -> str:
        (position,) = site
        for name, record in records.items():
            if position < len(record):
                return f"record {name!r}, position {position + 1}"
            position -= len(record)
        raise IndexError(site)

    parts = {name: (len(record),) for name, record in records.items()}
    return {
        path.stem: Grid(values, words, absent[values], place, labels=tuple("ACGT"), parts=parts)
    }


def _records(path: Path, options: Reading) -> dict[str, str]:
    """The selected sequences, by the first word of their titles."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        # The parser would skip a sequence that has no title line.
        first = next((line for line in file if line.strip() and line[0] not in ";#"), "")
        if not first.startswith(">"):
            raise InputError("a FASTA file starts with a line such as '>name'. Add one.")
        titles, sequences = zip(*SimpleFastaParser(chain([first], file)), strict=True)
    names = [(title.split() or [str(i)])[0] for i, title in enumerate(titles, 1)]
    records = {}
    for i in pick(options.select, names, "record"):
        if names[i] in records:
            raise InputError(f"more than one record is named {names[i]!r}. Rename all but one.")
        if not sequences[i]:
            raise InputError(
                f"record {names[i]!r} is empty. Delete it, or choose others with --select."
            )
        records[names[i]] = sequences[i]
    return records
