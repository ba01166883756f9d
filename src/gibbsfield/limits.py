"""Sizes past which a job is refused. docs/limits.md lists them for users."""

DIMENSIONS = 4
STATES = 64
PARAMETERS = 256  # a search holds K×K matrices for each replicate
CHAIN_PARAMETERS = 2**13  # of a full Markov family, which needs no search: proteins to order 2
SITES = 2**28
TERM_SITES = 128
OFFSET = 256
TERMS = 2000
EXPRESSION_LENGTH = 100_000
EXPRESSION_DEPTH = 100
TABLE_ENTRIES = 2**22
DIAGRAM_EDGES = 2**21
CHAIN_STATES = 1024
SAMPLE_BYTES = 2**33
