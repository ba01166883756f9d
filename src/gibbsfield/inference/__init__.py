"""Intervals, tests, the bootstrap and advice, for a set of estimators."""
