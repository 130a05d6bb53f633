"""The utterances that are searched, numbered through all the shards of an index."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import repeat

import numpy as np

from local.search.hits import Hit
from local.search.index.store import Index, Shard
from local.std.matching.continuous_dp import BestMatches
from utils.arrays import Array, Ints


class Collection:
    """An utterance's document is its recording, unless `documents` names another."""

    def __init__(self, index: Index, documents: Mapping[str, str] | None = None) -> None:
        self.index, self._documents = index, documents or {}
        self.bounds = np.cumsum([0, *(len(shard["utterances"]) for shard in index.shards)])

    def __len__(self) -> int:
        return int(self.bounds[-1])

    def column(self, name: str) -> Array:
        return np.concatenate([shard[name] for shard in self.index.shards])

    @cached_property
    def names(self) -> list[str]:
        return list(map(bytes.decode, self.column("utterances").tolist()))

    @cached_property
    def rows(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self)), strict=True))

    @cached_property
    def recordings(self) -> list[str]:
        return list(map(bytes.decode, self.column("recordings").tolist()))

    @cached_property
    def document_names(self) -> list[str]:
        return list(map(self._documents.get, self.names, self.recordings)) if self._documents else self.recordings

    @cached_property
    def documents(self) -> Ints:
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(name, len(numbers)) for name in self.document_names])

    def by_shard(self, rows: Ints) -> Iterator[tuple[Shard, Ints, Ints]]:
        """Each shard that holds some of these utterances, their places in `rows`, and their rows in the shard."""
        for shard, first, stop in zip(self.index.shards, self.bounds, self.bounds[1:], strict=False):
            if len(places := np.flatnonzero((rows >= first) & (rows < stop))):
                yield shard, places, rows[places] - first

    def hits(self, query: str, rows: Ints, matches: BestMatches, scores: Array) -> list[Hit]:
        """In recording time, and in the order of `rows`."""
        found: dict[int, Hit] = {}
        for shard, places, own in self.by_shard(rows):
            starts, ends = (shard["first_frames"][own] + frames[places] for frames in matches[1:])
            found.update(zip(places.tolist(), shard.hits(repeat(query), starts, ends, scores[places]), strict=True))
        return [found[place] for place in range(len(rows))]

    @cached_property
    def _by_side(self) -> dict[tuple[str, int], list[tuple[float, int]]]:
        sides: dict[tuple[str, int], list[tuple[float, int]]] = {}
        places = zip(self.recordings, self.column("channels").tolist(), strict=True)
        for offset, row, side in sorted(zip(self.column("offsets").tolist(), range(len(self)), places, strict=True)):
            sides.setdefault(side, []).append((offset, row))
        return sides

    def locate(self, hits: Sequence[Hit]) -> tuple[Ints, Ints, Ints]:
        """Each hit's utterance, which is the last to begin before its middle, and its first and last frames there."""
        table = []
        for hit in hits:
            side = self._by_side[hit.recording, hit.channel]
            offset, row = side[max(bisect_right(side, (hit.middle, len(self))) - 1, 0)]
            table.append((row, *(round(max(t - offset, 0) / self.index.frame_seconds) for t in (hit.start, hit.end))))
        rows, starts, ends = np.array(table, np.int64).reshape(-1, 3).T
        return rows, starts, ends
