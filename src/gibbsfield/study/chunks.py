"""What one job computes, the name of its file, and the choice of files that cover a study."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True, order=True)
class Chunk:
    """The same ranges of replicates at each of some θ. With no ranges, the theory at those θ."""

    thetas: tuple[Theta, ...]
    ranges: tuple[Range, ...] = ()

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
            name += "_" + hashlib.sha256(repr(self.thetas).encode()).hexdigest()[:_DIGEST_LENGTH]
        return f"{name}/{'+'.join(map(str, self.ranges))}" if self.ranges else name

    def arguments(self) -> list[str]:
        """As the command line of a job gives it."""
        thetas = [f"--theta={','.join(map(repr, theta))}" for theta in self.thetas]
        return thetas + [f"--replicates={part}" for part in self.ranges]


class ChunkIndex(Generic[File]):
    """Files of replicates, looked up by θ and side."""

    def __init__(self, chunks: Mapping[File, Chunk]) -> None:
        self._held: dict[tuple[Theta, int], list[tuple[Range, File]]] = defaultdict(list)
        for file, chunk in chunks.items():
            for theta in chunk.thetas:
                for part in chunk.ranges:
                    self._held[theta, part.side].append((part, file))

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
