import numpy as np
import pytest

import gibbsfield as gf
from gibbsfield.fitting.moments import moments_of
from gibbsfield.windows.edges import Edges
from gibbsfield.windows.window import Window


@pytest.mark.parametrize(
    ("beta", "mask", "starts"),
    [
        (0.6, np.ones(40, bool), [0]),
        (0.6, np.arange(40) % 5 > 0, [0]),
        (2.0, np.ones(150, bool), [0]),
        (2.0, np.arange(300) % 30 < 5, np.arange(0, 300, 30)),
    ],
)
def test_window_variance_of_a_chain_matches_its_closed_form(beta, mask, starts):
    """The Ising chain has correlations tanh(β)^|lag|, so any window's variance is a plain sum.
    Pooled chains are independent, however far their correlations reach.
    """
    model = gf.ising(1)
    sites = np.flatnonzero(mask)
    chain = np.searchsorted(starts, sites, side="right")
    correlations = np.tanh(beta) ** abs(sites[:, None] - sites) * (chain[:, None] == chain)
    exact = correlations.sum() / len(sites)
    moments = moments_of(model.basis, model.states)
    edges = Edges(model, moments, model.basis[:1], Window(mask.shape, False, mask, starts))
    limit = np.exp(2 * beta)
    runs = [edges.at(np.array([0, beta]), seed) for seed in range(16)]
    # The first potential, and the statistic, are both the mean spin.
    found = np.array([np.diag(run.weight * limit + run.shift)[[0, 2]] for run in runs])
    error = found.std(axis=0, ddof=1) / 4
    assert (abs(found.mean(axis=0) - exact) < 4 * error).all()
    assert (abs(limit - exact) > 10 * error).all()
