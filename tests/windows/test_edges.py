import numpy as np
import pytest

import gibbsfield as gf
from gibbsfield.windows.edges import Edges
from gibbsfield.windows.window import Window


@pytest.mark.parametrize("holes", [False, True])
def test_window_variance_of_a_chain_matches_its_closed_form(holes):
    """The Ising chain has correlations tanh(β)^|lag|, so any window's variance is a plain sum."""
    model, beta, length = gf.ising(1), 0.6, 40
    mask = np.arange(length) % 5 > 0 if holes else np.ones(length, bool)
    sites = np.flatnonzero(mask)
    exact = (np.tanh(beta) ** abs(sites[:, None] - sites)).sum() / len(sites)
    edges = Edges(model, model.basis[:1], Window((length,), False, mask))
    shifts = np.array([edges.at(np.array([0, beta]), seed).shift.item() for seed in range(16)])
    limit, error = np.exp(2 * beta), shifts.std(ddof=1) / 4
    assert abs(edges.weight.item() * limit + shifts.mean() - exact) < 4 * error
    assert abs(limit - exact) > 20 * error
