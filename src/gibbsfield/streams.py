"""The independent streams of random fields that one seed gives."""

from enum import IntEnum


class Stream(IntEnum):
    """Each use of the sampler has its own stream, so that no two uses share a field."""

    REPLICATES = 0
    PILOT = 1
    EDGE_TERMS = 2
    MONTE_CARLO_ENGINE = 3
    PSEUDO_LIMIT = 4
    BOOTSTRAP = 5
    PLUGIN_LIMIT = 6
    EXAMPLE_FIELDS = 7
    SIZING = 8
