"""How a fit ended."""

from enum import IntEnum


class Status(IntEnum):
    OK = 0
    OUTSIDE_DOBRUSHIN = 1
    NO_SOLUTION = 2
    NOT_CONVERGED = 3
