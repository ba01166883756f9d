"""The engine for d = 1: exact, from the Markov chain and its fundamental matrix."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from gibbsfield.engines.base import Accuracy, DerivativeOrder, Engine, Evaluation
from gibbsfield.engines.tensor_train import Train, over_box, side_by_side
from gibbsfield.model.expression import Offset
from gibbsfield.model.local import LocalFunction, Term
from gibbsfield.model.markov import Chain, TransferMatrix
from gibbsfield.model.model import Model


class TransferEngine(Engine):
    name = "transfer matrix"
    batched = True

    def __init__(self, model: Model, statistics: Sequence[LocalFunction], seed: int = 0) -> None:
        super().__init__(model, statistics, seed)
        self._tables = lru_cache(maxsize=None)(self._build)

    def _build(self, nodes: int) -> tuple[TransferMatrix, list[Train]]:
        transfer, trains = TransferMatrix(self.model, nodes), []
        for function in self.statistics:
            cores = side_by_side([over_box(term, transfer.values)[1] for term in function.terms])
            trains.append([*cores[:-1], cores[-1].sum(axis=2, keepdims=True)])
        return transfer, trains

    def evaluate(self, theta: np.ndarray, level: DerivativeOrder, accuracy: Accuracy) -> Evaluation:
        nodes, quadrature = self.nodes(theta, accuracy.tolerance)
        transfer, trains = self._tables(nodes)
        result = self.blank(len(theta))
        step = max(1, 2**21 // (transfer.features.size + transfer.histories**2))
        for start in range(0, len(theta), step):
            rows = slice(start, start + step)
            with np.errstate(all="ignore"):
                self._fill(result[rows], transfer, trains, transfer.chain(theta[rows]), level)
        result.error += quadrature
        return result

    def _fill(
        self,
        out: Evaluation,
        transfer: TransferMatrix,
        trains: list[Train],
        chain: Chain,
        level: DerivativeOrder,
    ) -> None:
        walk, count = _Walk(transfer, chain), len(transfer.features)
        flat = transfer.features.reshape(count, -1)
        edges = (chain.stationary[:, :, None] * chain.step).reshape(-1, flat.shape[1])
        out.pressure[:], out.error[:], out.mean[:, :count] = (
            chain.pressure,
            chain.error,
            edges @ flat.T,
        )
        if level >= DerivativeOrder.SLOPES:
            # Adding h(next) − h(now) turns each potential into a martingale difference, the score.
            centred = transfer.features.transpose(1, 2, 0) - out.mean[:, None, None, :count]
            ahead = walk.fundamental @ (chain.step[..., None] * centred).sum(axis=2)
            score = centred + ahead[:, transfer.following] - ahead[:, :, None]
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
    """Messages [row, history, rank] along the chain."""

    def __init__(self, transfer: TransferMatrix, chain: Chain) -> None:
        self._transfer, self._chain = transfer, chain

    @cached_property
    def fundamental(self) -> np.ndarray:
        """Σ_t Pᵗ, on functions of mean zero."""
        identity = np.eye(self._transfer.histories)
        matrix = (
            identity - self._transfer.square(self._chain.step) + self._chain.stationary[:, None]
        )
        usable = (self._chain.error < 1e-6) & (np.linalg.slogdet(np.nan_to_num(matrix))[0] != 0)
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
