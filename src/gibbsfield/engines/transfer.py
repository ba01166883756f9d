"""The engine for d = 1: exact, from the Markov chain and its fundamental matrix."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from gibbsfield.engines.base import Accuracy, DerivativeOrder, Engine, Evaluation
from gibbsfield.engines.tensor_train import Train, over_box, side_by_side
from gibbsfield.model.cliques import NODES
from gibbsfield.model.expression import Offset
from gibbsfield.model.local import LocalFunction, Term
from gibbsfield.model.markov import Chain, TransferMatrix
from gibbsfield.model.model import Model

_MOST_NODES = 512  # squaring the transfer matrix then takes about a second
_LARGEST_TABLE = 900_000  # of one term on the nodes; a second, finer rule must still fit a diagram
_BATCH_ENTRIES = 2**21  # 16 MB an array
_MIXED = 1e-6  # a chain that is further from its stationary law has no fundamental matrix
_QUADRATURE_GAIN = 4  # B's relative error is a few times that in a site's moments
_ROUNDING = 1e-15  # B is a difference of products, each rounded at about this share of its size


class TransferEngine(Engine):
    """Means and B from a Markov chain's fundamental matrix (Kemeny and Snell 1960, ch. 4)."""

    name = "transfer matrix"
    batched = True

    def __init__(self, model: Model, statistics: Sequence[LocalFunction], seed: int = 0) -> None:
        super().__init__(model, statistics, seed)
        self._tables = lru_cache(maxsize=None)(self._build)

    def _build(self, nodes: int) -> tuple[TransferMatrix, list[Train]]:
        transfer = TransferMatrix(self.model, nodes)
        trains = []
        for function in self.statistics:
            cores = side_by_side([over_box(term, transfer.values)[1] for term in function.terms])
            trains.append([*cores[:-1], cores[-1].sum(axis=2, keepdims=True)])
        return transfer, trains

    def check(self, theta: np.ndarray, accuracy: Accuracy) -> None:
        if not self.model.continuous:
            self._tables(0)

    @cached_property
    def _most_nodes(self) -> int:
        sites = max(len(term.sites) for function in self.functions for term in function.terms)
        return min(_MOST_NODES, int(_LARGEST_TABLE ** (1 / sites)))

    def evaluate(self, theta: np.ndarray, level: DerivativeOrder, accuracy: Accuracy) -> Evaluation:
        if not self.model.continuous:
            return self._on_nodes(theta, level, 0)
        result = self.blank(len(theta))
        finite = np.flatnonzero(np.isfinite(theta).all(axis=1))
        most = self._most_nodes
        groups = self.quadratures(theta, finite, accuracy.tolerance, min(NODES, most), most)
        for rows, nodes, quadrature in groups:
            # Nodes that miss the law altogether are not worth the work.
            if quadrature < 1:
                result[rows] = self._on_nodes(theta[rows], level, nodes)
                result.error[rows] += quadrature
        return result

    def evaluate_with_errors(self, theta: np.ndarray, accuracy: Accuracy) -> list[Evaluation]:
        level = DerivativeOrder.VARIANCES
        runs = [run := self.evaluate(theta[None], level, accuracy)]
        if self.model.continuous and np.isfinite(run.error[0]):
            nodes = self.nodes(theta, accuracy.tolerance, self._most_nodes)[0]
            runs.append(self._on_nodes(theta[None], level, nodes + 1 + nodes // 8))
        relative = _QUADRATURE_GAIN * run.error[0]
        sizes = abs(run.mean[0]) + self.ranges
        rounding = _ROUNDING * np.outer(sizes, sizes)
        errors = replace(
            run,
            slope=relative * abs(run.slope) + rounding[:, : len(theta)],
            variance=relative * abs(run.variance) + rounding.diagonal()[len(theta) :],
        )
        return [*runs, *self.displaced(run, errors)]

    def _on_nodes(self, theta: np.ndarray, level: DerivativeOrder, nodes: int) -> Evaluation:
        transfer, trains = self._tables(nodes)
        result = self.blank(len(theta))
        step = max(1, _BATCH_ENTRIES // (transfer.features.size + transfer.histories**2))
        for start in range(0, len(theta), step):
            rows = slice(start, start + step)
            with np.errstate(all="ignore"):
                self._fill(result[rows], transfer, trains, transfer.chain(theta[rows]), level)
        return result

    def _fill(
        self,
        out: Evaluation,
        transfer: TransferMatrix,
        trains: list[Train],
        chain: Chain,
        level: DerivativeOrder,
    ) -> None:
        walk = _Walk(transfer, chain)
        count = len(transfer.features)
        flat = transfer.features.reshape(count, -1)
        edges = (chain.stationary[:, :, None] * chain.step).reshape(-1, flat.shape[1])
        out.pressure[:] = chain.pressure
        out.error[:] = chain.error + chain.rounding
        out.mean[:, :count] = edges @ flat.T
        if level >= DerivativeOrder.SLOPES:
            # Adding h(next) − h(now) turns each potential into a martingale difference, the score.
            centred = transfer.features.transpose(1, 2, 0) - out.mean[:, None, None, :count]
            ahead = walk.fundamental @ (chain.step[..., None] * centred).sum(axis=2)
            score = centred + (ahead[:, transfer.following] - ahead[:, :, None])
            score = score.reshape(len(edges), -1, count)
            out.slope[:, :count] = (score * edges[:, :, None]).transpose(0, 2, 1) @ score
        for i, (function, cores) in enumerate(zip(self.statistics, trains, strict=True)):
            forward = walk.forward(cores)
            mean = forward[-1].sum(axis=(1, 2))
            out.mean[:, count + i] = mean + function.constant
            if level < DerivativeOrder.SLOPES:
                continue
            backward = walk.backward(cores)
            later = (walk.fundamental @ (backward[0] - mean[:, None, None]))[:, :, 0]
            weight = chain.stationary[:, :, None] * later[:, transfer.following]
            for before, core, after in zip(forward, cores, backward[1:], strict=False):
                weight += (np.tensordot(before, core, 1) * after[:, transfer.following]).sum(axis=3)
            weight = (weight * chain.step).reshape(len(edges), 1, -1)
            out.slope[:, count + i] = (weight @ score)[:, 0]
            if level == DerivativeOrder.VARIANCES:
                near = walk.overlaps(cores, forward, backward) - mean**2
                far = (forward[-1][:, :, 0] * later).sum(axis=1)
                out.variance[:, i] = 2 * (near.sum(axis=0) + far) - near[0]

    def joint_law(
        self, theta: np.ndarray, term: Term | None, sites: Sequence[Offset], nodes: int
    ) -> np.ndarray:
        transfer = TransferMatrix(self.model, nodes)
        cores = over_box(term, transfer.values, sites)[1]
        table = _Walk(transfer, transfer.chain(theta[None])).forward(cores)[-1].sum(axis=(0, 1))
        return table.reshape((len(transfer.values),) * len(sites))


class _Walk:
    """Forward and backward messages [row, history, rank] along the chain (Baum et al. 1970)."""

    def __init__(self, transfer: TransferMatrix, chain: Chain) -> None:
        self._transfer = transfer
        self._chain = chain

    @cached_property
    def fundamental(self) -> np.ndarray:
        """Σ_t Pᵗ, on functions of mean zero."""
        identity = np.eye(self._transfer.histories)
        matrix = (
            identity - self._transfer.square(self._chain.step) + self._chain.stationary[:, None]
        )
        usable = (self._chain.error < _MIXED) & (np.linalg.slogdet(np.nan_to_num(matrix))[0] != 0)
        usable = usable[:, None, None]
        return np.where(usable, np.linalg.inv(np.where(usable, matrix, identity)), np.nan)

    def _advance(self, edges: np.ndarray) -> np.ndarray:
        """Weigh [row, history, state, …] by the step, and collect it by the next history."""
        rows, histories, q = self._chain.step.shape
        weighted = edges.reshape(rows, histories, q, -1) * self._chain.step[..., None]
        return weighted.reshape(rows, q, histories, *edges.shape[3:]).sum(axis=1)

    def forward(self, cores: Train) -> list[np.ndarray]:
        messages = [self._chain.stationary[:, :, None]]
        for core in cores:
            messages.append(self._advance(np.tensordot(messages[-1], core, 1)))
        return messages

    def backward(self, cores: Train) -> list[np.ndarray]:
        messages = [np.ones_like(self._chain.stationary[:, :, None])]
        for core in reversed(cores):
            after = messages[-1][:, self._transfer.following] * self._chain.step[..., None]
            messages.append(np.tensordot(after, core, ((2, 3), (1, 2))))
        return messages[::-1]

    def overlaps(
        self, cores: Train, forward: list[np.ndarray], backward: list[np.ndarray]
    ) -> np.ndarray:
        """E[f · f∘τ_lag] for each lag at which the two overlap: [lag, row]."""
        products = []
        for lag in range(len(cores)):
            both = forward[lag][..., None]
            for first, second in zip(cores[lag:], cores, strict=False):
                half = np.tensordot(both, first, (2, 0)).transpose(0, 1, 3, 4, 2)
                both = self._advance(half @ second.transpose(1, 0, 2))
            products.append((both[:, :, 0] * backward[len(cores) - lag]).sum(axis=(1, 2)))
        return np.array(products)
