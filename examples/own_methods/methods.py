"""An estimator, a generator and a figure of one's own. config.yaml, beside this file, uses them."""

import numpy as np

import gibbsfield as gf

NEWTON_STEPS = 8  # each doubles the digits, as the conditional likelihood is concave


def coding(batch):
    """Besag's (1974) coding estimator for the planar Ising model, plugged into E f.

    Given the white sites of a chessboard, the black ones are independent, each with the mean
    tanh(field + coupling · the sum of its neighbours). θ is fitted to them by maximum likelihood.
    """
    x = batch.fields
    sites = x[:, 1:-1, 1:-1]
    neighbours = x[:, :-2, 1:-1] + x[:, 2:, 1:-1] + x[:, 1:-1, :-2] + x[:, 1:-1, 2:]
    black = np.indices(sites.shape[1:]).sum(axis=0) % 2 == 0
    sites = sites[:, black]
    neighbours = neighbours[:, black]

    # The likelihood depends only on how many sites have each sum, and on their total spin.
    sums = np.array([-4, -2, 0, 2, 4])
    groups = [(neighbours == each) & ~np.isnan(sites) for each in sums]
    counts = np.stack([group.sum(axis=1) for group in groups], axis=1)
    spins = np.stack([sites.sum(axis=1, where=group) for group in groups], axis=1)

    design = np.column_stack([np.ones(len(sums)), sums])
    theta = np.zeros((len(x), 2))
    for _ in range(NEWTON_STEPS):
        mean = np.tanh(theta @ design.T)
        score = (spins - counts * mean) @ design
        information = np.einsum("rs,si,sj->rij", counts * (1 - mean**2), design, design)
        theta += np.einsum("rij,rj->ri", np.linalg.pinv(information), score)
    return gf.Estimate(batch.mean_at(theta), theta=theta)


def noisy(model, theta, shape, replicates, random, *, flip=0.01, boundary="infinite"):
    """Exact fields of ±1 spins, each site misread with the chance `flip`."""
    seed = int(random.integers(2**62))
    exact = gf.sample(model, theta, shape, replicates=replicates, seed=seed, boundary=boundary)
    return np.where(random.random(exact.shape) < flip, -exact.values, exact.values)


def histograms(study):
    """Each estimator's errors on the largest window, at the last θ, for the first statistic."""
    import matplotlib.pyplot as plt  # Here, so that the simulating jobs need not load it.

    at = study.isel(theta=-1, side=-1, statistic=0)
    errors = (at["estimate"] - at["target"]).dropna("replicate").to_pandas()
    figure, axes = plt.subplots(figsize=(5, 3), layout="constrained")
    edges = np.histogram_bin_edges(errors, 30)
    for estimator in errors:
        axes.hist(errors[estimator], edges, histtype="step", label=estimator)
    axes.set(xlabel="estimate − E f", ylabel="replicates")
    axes.legend()
    return figure, errors.agg(["mean", "std"]).T
