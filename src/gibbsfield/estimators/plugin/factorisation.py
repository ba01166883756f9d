"""E f under a law that is built outward from a centre, one sphere at a time.

The centre gets the law of one site. Each other site gets its law given its parents, which are its
neighbours on the sphere before. In d = 1 that is the Markov chain.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gibbsfield import limits
from gibbsfield.errors import LimitError
from gibbsfield.estimators.plugin.frequencies import Frequencies
from gibbsfield.estimators.plugin.requirements import terms_of
from gibbsfield.estimators.plugin.tensor_network import ROW, Labels, TensorNetwork
from gibbsfield.model.expression import Offset
from gibbsfield.model.interactions import Support, as_support
from gibbsfield.model.local import LocalFunction, Term

_MAX_ENTRIES = 4 * limits.TABLE_ENTRIES  # of one term's network, for one replicate: 128 MiB
# Of the sum of its row's absolute masses. A conditional law's absolute masses then stay bounded.
_LEAST_MARGINAL = 0.5


class Factor(NamedTuple):
    """The law of a site given its parents, wherever they lie."""

    family: Support  # the site and its parents
    axis: int  # the site's place among them


def _families(sites: Sequence[Offset]) -> dict[Offset, tuple[Offset, ...]]:
    """Each site with its parents, and so on inward. The rest of the ball integrates to 1."""
    families = {}
    waiting = list(sites)
    while waiting:
        site = waiting.pop()
        if site not in families:
            one_step_inward = np.array(site) - np.diag(np.sign(site))
            families[site] = tuple(sorted({site, *map(tuple, one_step_inward.tolist())}))
            waiting += families[site]
    return families


class _Integral:
    """One term's network: a conditional law for each site, and the cores of the term's train.

    A site labels its state, and a whole number the bond between two cores.
    """

    def __init__(self, term: Term, sites: Sequence[Offset], frequencies: Frequencies) -> None:
        families = _families(sites)
        self.factors = [
            Factor(as_support(family), family.index(site)) for site, family in families.items()
        ]
        sizes: dict[Hashable, int] = dict.fromkeys(families, len(frequencies.values))
        labels: list[Labels] = [(*family, ROW) for family in families.values()]
        self._cores = []
        for bond, (site, core) in enumerate(zip(sites, frequencies.train(term), strict=True)):
            axes = zip((bond, site, bond + 1), core.shape, strict=True)
            long_axes = {label: size for label, size in axes if size > 1}
            sizes |= long_axes
            labels.append(tuple(long_axes))
            self._cores.append(core.reshape(tuple(long_axes.values())))
        self._network = TensorNetwork(labels, sizes)
        self.entries = self._network.entries
        if self.entries > _MAX_ENTRIES:
            raise LimitError(
                f"integrating the term {term} sphere by sphere needs more than {_MAX_ENTRIES:,} "
                "numbers; write it nearer to offset 0, or use fewer states or a lower degree"
            )

    def __call__(
        self, conditionals: Mapping[Factor, np.ndarray], differentiate: bool
    ) -> tuple[np.ndarray, list[tuple[Factor, np.ndarray]]]:
        """Each row's integral, and its gradient in each site's conditional law."""
        tables = [conditionals[factor] for factor in self.factors] + self._cores
        value, gradients = self._network(tables, differentiate)
        return value, [(self.factors[i], gradient) for i, gradient in gradients.items()]


def _conditional(joint: np.ndarray, axis: int, single: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Divide a table [*states, row] by its own marginal; return the result and the divisor.

    Parents that were never seen give the law of a single site. A series estimate can be negative,
    so where its marginal nearly cancels, enough of that law is mixed in to bound the ratio.
    """
    marginal = joint.sum(axis=axis, keepdims=True)
    absolute_mass = abs(joint).sum(axis=axis, keepdims=True)
    divisor = np.where(absolute_mass > 0, np.maximum(marginal, _LEAST_MARGINAL * absolute_mass), 1)
    parent_axes = tuple(other for other in range(joint.ndim - 1) if other != axis)
    fallback = np.expand_dims(single, parent_axes)
    return (joint + (divisor - marginal) * fallback) / divisor, divisor


class Factorisation:
    """The statistics as functions of the joint laws of a few `families` (Wefelmeyer, Greenwood and
    McKeague, Salerno 2018).

    The centre is offset 0, or each term's first site.
    """

    def __init__(
        self, functions: Sequence[LocalFunction], frequencies: Frequencies, from_first_site: bool
    ) -> None:
        self.functions = functions
        self.frequencies = frequencies
        self._integrals = {}
        for term in terms_of(functions):
            sites = as_support(term.sites) if from_first_site else term.sites
            self._integrals[term] = _Integral(term, sites, frequencies)
        self._factors = {factor for each in self._integrals.values() for factor in each.factors}
        families = {factor.family for factor in self._factors}
        self.families = sorted(families, key=lambda family: (len(family), family))
        self.entries = sum(each.entries for each in self._integrals.values())

    def __call__(
        self, laws: Mapping[Support, np.ndarray], differentiate: bool
    ) -> tuple[np.ndarray, list[dict[Support, np.ndarray]]]:
        """Return the values [row, statistic], and for each statistic the gradient in each law.

        A gradient has mean zero under its law. Their sum is the influence function.
        """
        rows_last = {family: np.moveaxis(law, 0, -1).copy() for family, law in laws.items()}
        single = rows_last[self.families[0]]
        conditionals = {}
        divisors = {}
        for factor in self._factors:
            joint = rows_last[factor.family]
            conditionals[factor], divisors[factor] = _conditional(joint, factor.axis, single)

        values = np.tile([function.constant for function in self.functions], (single.shape[1], 1))
        slopes: list[dict[Support, np.ndarray]] = [{} for _ in self.functions]
        for i, function in enumerate(self.functions):
            for term in function.terms:
                value, gradients = self._integrals[term](conditionals, differentiate)
                values[:, i] += value
                for factor, gradient in gradients:
                    # The quotient rule, from the conditional law back to the joint one.
                    mean = (gradient * conditionals[factor]).sum(axis=factor.axis, keepdims=True)
                    slope = np.moveaxis((gradient - mean) / divisors[factor], -1, 0)
                    slopes[i][factor.family] = slopes[i].get(factor.family, 0) + slope
        return values, slopes
