"""The compiled sum of each site's score and curvature, for states on an interval.

Given its neighbours, a site's energy is Σ_a P_a(x)·Σ_k series[a, k]·θ_k. Its score in θ_k is then
Σ_a series[a, k]·(P_a(x) − E P_a), and its curvature follows from the covariances of the P_a.
In the kernel a counts from P_1, since P_0 is constant.
"""

from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from gibbsfield.sampling.legendre import fill_legendre

_QUADRATURE_ERROR = 1e-7  # far below the standard error of any window
# Gauss nodes are nearly even in the angle arccos x. Where an energy's second derivative in that
# angle, its bending, is at most κ, n of them leave an error of about exp(−2n²/κ).
_BENDING_PER_SQUARED_NODES = -2 / np.log(_QUADRATURE_ERROR)


class Stencils(NamedTuple):
    """The sites that count. Place 0 of a stencil is the site, and the others its neighbours."""

    values: np.ndarray  # [replicate, cell]: the flattened fields, on [−1, 1]
    corners: np.ndarray  # each stencil's first cell
    shifts: np.ndarray  # from there to each place


class Energy(NamedTuple):
    """The potentials' Legendre coefficients that are not zero."""

    indices: np.ndarray  # [entry, (k, a, place, b)]: in Φ^k, the site's P_a times that place's P_b
    coefficients: np.ndarray


class Quadrature(NamedTuple):
    """A Gauss–Legendre rule."""

    polynomials: np.ndarray  # [a, node]
    weights: np.ndarray


def nodes_for(energies: np.ndarray) -> int:
    """The Gauss nodes that resolve the laws whose energies are Σ_a energies[…, a]·P_a, from P_0."""
    degrees = np.arange(energies.shape[-1])
    bending = abs(energies) @ _bending(degrees)
    return ceil(np.sqrt(bending.max() / _BENDING_PER_SQUARED_NODES))


@register_jitable
def _bending(degree: Any) -> Any:
    """That of a Legendre polynomial, which bends most at the ends."""
    return degree * (degree + 1) / 2


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def add_sites(
    stencils: Stencils,
    rows: np.ndarray,
    chosen: np.ndarray,
    energy: Energy,
    theta: np.ndarray,
    quadrature: Quadrature,
    sums: np.ndarray,
    site_scores: np.ndarray,
) -> np.ndarray:
    """For each chosen r, add to sums[r] the curvature of replicate rows[r] at theta[r], and in a
    last column its score. Unless it is empty, site_scores[r, parameter, site] gets each site's own.

    Returns which of the chosen were left unfinished, since some law needs more nodes.
    """
    values, corners, shifts = stencils
    indices, coefficients = energy
    at_nodes, weights = quadrature
    parameters = theta.shape[1]
    degree, nodes = at_nodes.shape
    observed = np.ones((degree + 1, len(shifts)))  # [b, place]: P_b of the observed states
    series = np.empty((degree, parameters))
    law = np.empty(nodes)
    means = np.empty(degree)
    covariance = np.empty(parameters)  # of one P_a with each potential
    too_narrow = np.zeros(len(chosen), np.bool_)
    for i, r in enumerate(chosen):
        for site in range(len(corners)):
            for place in range(len(shifts)):
                observed[1, place] = values[rows[r], corners[site] + shifts[place]]
            fill_legendre(observed, degree + 1, len(shifts))
            series[:] = 0.0
            for entry in range(len(coefficients)):
                neighbour = observed[indices[entry, 3], indices[entry, 2]]
                series[indices[entry, 1], indices[entry, 0]] += coefficients[entry] * neighbour

            # The site's law on the nodes, times `total`, and the means of the P_a.
            law[:] = 0.0
            bending = 0.0
            for a in range(degree):
                coefficient = 0.0
                for k in range(parameters):
                    coefficient += series[a, k] * theta[r, k]
                bending += abs(coefficient) * _bending(a + 1)
                for n in range(nodes):
                    law[n] += coefficient * at_nodes[a, n]
            if bending > _BENDING_PER_SQUARED_NODES * nodes**2:
                too_narrow[i] = True
                break
            largest = law[0]
            for n in range(nodes):
                largest = max(largest, law[n])
            total = 0.0
            for n in range(nodes):
                law[n] = weights[n] * np.exp(law[n] - largest)
                total += law[n]
            for a in range(degree):
                mean = 0.0
                for n in range(nodes):
                    mean += law[n] * at_nodes[a, n]
                means[a] = mean / total

            for a in range(degree):
                covariance[:] = 0.0
                for b in range(degree):
                    product = 0.0
                    for n in range(nodes):
                        product += law[n] * at_nodes[a, n] * at_nodes[b, n]
                    for k in range(parameters):
                        covariance[k] += (product / total - means[a] * means[b]) * series[b, k]
                for k in range(parameters):
                    if series[a, k] == 0:
                        continue
                    for j in range(parameters):
                        sums[r, k, j] += series[a, k] * covariance[j]
                    score = series[a, k] * (observed[a + 1, 0] - means[a])
                    sums[r, k, parameters] += score
                    if len(site_scores):
                        site_scores[r, k, site] += score
    return too_narrow
