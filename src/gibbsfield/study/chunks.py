"""What one job computes, the name of its file, and the choice of files that cover a study."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Generic, NamedTuple, TypeVar

from gibbsfield.study.parameters import Theta

File = TypeVar("File")

# With these a name stays well within the 255 bytes that file systems allow.
MOST_RANGES = 4
_LABEL_LENGTH = 80
_DIGEST_LENGTH = 10  # hexadecimal digits, which tell apart the θ that share a shortened label


class Range(NamedTuple):
    """Replicates start…stop−1 at one side."""

    side: int
    start: int
    stop: int

    def __str__(self) -> str:
        return f"side{self.side}_{self.start}-{self.stop}"

    @classmethod
    def parse(cls, text: str) -> "Range":
        return cls(*map(int, re.findall(r"\d+", text)))


class Target(NamedTuple):
    """The relative standard error wanted of each limit, and the sides to extrapolate from."""

    precision: float
    sides: tuple[int, ...]


class Size(NamedTuple):
    """What a pilot found for one θ: the replicates by side, and which limits will still miss the
    precision, as [estimator][statistic].
    """

    counts: dict[int, int]
    out_of_reach: list[list[bool]]


class Share(NamedTuple):
    """The `part`-th of equal `parts`, counted from 1, of the new replicates that a pilot will ask
    for. `done` has, for each θ and side, the number of replicates that other files hold.
    """

    target: Target
    part: int
    parts: int
    done: tuple[tuple[int, ...], ...]

    def of(self, new: Range, batch: int) -> Range:
        """The share of one side, in whole batches."""
        batches = ceil(max(new.stop - new.start, 0) / batch)
        start = new.start + batch * (batches * (self.part - 1) // self.parts)
        stop = new.start + batch * (batches * self.part // self.parts)
        return Range(new.side, start, min(stop, new.stop))

    def __str__(self) -> str:
        rest = _short_digest((self.target.sides, self.done))
        return f"precision={self.target.precision}_part{self.part}of{self.parts}_{rest}"


@dataclass(frozen=True)
class Chunk:
    """The same ranges of replicates at each of some θ, or a share of those that a pilot will ask
    for. With neither, the theory at those θ.

    Once a share's file is written, `sizes` and `drawn` say for each θ what came of it.
    """

    thetas: tuple[Theta, ...]
    ranges: tuple[Range, ...] = ()
    share: Share | None = None
    sizes: dict[Theta, Size] = field(default_factory=dict, compare=False)
    drawn: dict[Theta, list[Range]] = field(default_factory=dict, compare=False)

    def name(self, parameters: Sequence[str]) -> str:
        """Such as `field=0_coupling=0.1/side16_0-512+side32_0-512`.

        Several θ, or one that can't be spelt out in a path, are named by the first and a digest.
        """
        # No commas: Snakemake would cut a wildcard there when it starts a cluster job.
        label = "_".join(f"{p}={v:.12g}" for p, v in zip(parameters, self.thetas[0], strict=True))
        name = re.sub(r"[^\w=.+-]", "_", label, flags=re.ASCII)[:_LABEL_LENGTH]
        if len(self.thetas) > 1:
            name += f"_and_{len(self.thetas) - 1}_more"
        if name != label:
            name += f"_{_short_digest(self.thetas)}"
        if self.share:
            return f"{name}/{self.share}"
        return f"{name}/{'+'.join(map(str, self.ranges))}" if self.ranges else name

    def arguments(self) -> list[str]:
        """As the command line of a job gives it."""
        thetas = [f"--theta={','.join(map(repr, theta))}" for theta in self.thetas]
        if self.share is None:
            return thetas + [f"--replicates={part}" for part in self.ranges]
        target, part, parts, done = self.share
        return [
            *thetas,
            f"--precision={target.precision}",
            f"--sides={','.join(map(str, target.sides))}",
            f"--share={part},{parts}",
            *(f"--done={','.join(map(str, counts))}" for counts in done),
        ]


def _short_digest(value: tuple) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:_DIGEST_LENGTH]


class ChunkIndex(Generic[File]):
    """Files of replicates, looked up by θ and side."""

    def __init__(self, chunks: Mapping[File, Chunk]) -> None:
        self._held: dict[tuple[Theta, int], list[tuple[Range, File]]] = defaultdict(list)
        # The size that a pilot found, and a file that says so.
        self.sizes: dict[tuple[Theta, Target], tuple[Size, File]] = {}
        for file, chunk in chunks.items():
            for theta in chunk.thetas:
                for part in chunk.drawn.get(theta, chunk.ranges):
                    self._held[theta, part.side].append((part, file))
                if chunk.share:
                    self.sizes[theta, chunk.share.target] = (chunk.sizes[theta], file)

    def unbroken(self, theta: Theta, side: int) -> int:
        """The number of replicates that are held from the first on."""
        done = 0
        for part, _ in sorted(self._held[theta, side]):
            if part.start <= done:
                done = max(done, part.stop)
        return done

    def cover(self, theta: Theta, side: int, count: int) -> Iterator[tuple[Range, File | None]]:
        """Split replicates 0…count−1 into ranges, each with a file that holds it or with None."""
        waiting = sorted(self._held[theta, side], reverse=True)
        done = 0
        while done < count:
            # Of the files that begin by now, take the one that reaches furthest.
            stop = done
            best = None
            while waiting and waiting[-1][0].start <= done:
                part, file = waiting.pop()
                if part.stop > stop:
                    stop = part.stop
                    best = file
            if best is None:
                stop = waiting[-1][0].start if waiting else count
            yield Range(side, done, min(stop, count)), best
            done = stop
