"""Batches of queries: one at a time, or 512 at once in sweeps up and down an acyclic graph.

A row is x, y and the observed nodes, padded with -1. Each value is checked as it is read, since
another thread may be writing to the array. The rules are those of `search`, with one bit per query.
"""

from __future__ import annotations

from array import array
from typing import Any

from dsep._kernels.digraph import filled
from dsep._kernels.search import Engine

try:
    import cython
except ImportError:  # Cython is needed only to compile, and interpreted code keeps the GIL anyway.
    from dsep._kernels import uncompiled as cython  # type: ignore[no-redef, unused-ignore]

LANES = 512

# A node has four vectors of eight 64-bit words: 0 observed, 8 is y, 16 may leave upward, 24 downward.
# Its words start at 32 * (node + 1), so that padding falls on a spare node and needs no branch.


class Batch:
    """Answers rows into ``answers``, 1 for separated. Each thread needs one of its own."""

    def __init__(self, engine: Engine, nodes: int, rows: Any, answers: Any) -> None:
        self._borrow(engine)
        self.size = engine.graph.size
        self.starts, self.ends = engine.graph.starts, engine.graph.ends
        self.order = filled(0, 0) if engine.order is None else engine.order
        self.nodes = nodes
        self.rows = rows
        self.width = rows.shape[1]
        self.answers = answers
        self.words = array("Q")
        self.met, self.unsettled = [0] * 8, [0] * 8

    def _borrow(self, engine: Engine) -> None:
        self.search = engine.take()

    def release(self, engine: Engine) -> None:
        engine.give(self.search)

    def steps(self) -> int:
        return self.search.steps

    def run(self, start: int, stop: int, break_even: int) -> int:
        """Answers these rows, and returns the first bad one, or -1.

        One round of a sweep costs as much as ``break_even`` single queries; 0 means not to sweep.
        """
        if break_even and not len(self.words):
            self.words = array("Q", [0]) * (32 * (self.size + 1))
        with cython.nogil:
            return self._answer(start, stop, break_even)

    def _answer(self, start: int, stop: int, break_even: int) -> int:
        while start < stop:
            end = min(start + LANES, stop)
            swept = break_even != 0 and self._load(start, end)
            if swept:
                self._sweep(break_even)
                self._store(start, end)
            for word in range((end - start + 63) >> 6):
                if swept and not self.unsettled[word]:
                    continue
                for row in range(start + 64 * word, min(start + 64 * word + 64, end)):
                    if swept and not self.unsettled[word] >> ((row - start) & 63) & 1:
                        continue
                    if not self._single(row):
                        return row
            start = end
        return -1

    def _single(self, row: int) -> bool:
        self.search.begin()
        for column in range(self.width):
            node = self.rows[row, column]
            if node == -1 and column >= 2:
                continue
            if not 0 <= node < self.nodes or self.search.add(node, 16 if column >= 2 else 3 + 9 * column):
                return False
        self.answers[row] = not self.search.connected()
        return True

    def _load(self, start: int, stop: int) -> bool:
        """Sets each row's bits. False if a row is bad."""
        for at in range(32 * (self.size + 1)):
            self.words[at] = 0
        nodes, width = self.nodes, self.width
        for row in range(start, stop):
            word = 32 + ((row - start) >> 6)
            bit = 1
            bit <<= (row - start) & 63
            x, y = self.rows[row, 0], self.rows[row, 1]
            if x < 0 or x >= nodes or y < 0 or y >= nodes or x == y:
                return False
            self.words[32 * x + word + 16] |= bit
            self.words[32 * y + word + 8] |= bit
            for column in range(2, width):
                node = self.rows[row, column]
                if node < -1 or node >= nodes or node == x or node == y:  # noqa: SIM109
                    return False
                self.words[32 * node + word] |= bit
        return True

    def _sweep(self, break_even: int) -> None:
        """Leaves in `met` the queries found connected, and in `unsettled` those to be finished singly.

        Each observed node on a walk takes another round, so the last few queries are not worth one. The
        bar rises with the rounds, lest a large observed set cost a round for each of its nodes.
        """
        rounds = 0
        while True:
            self._pass_up()
            rounds += 1
            if self._pass_down() < break_even * (1 + (rounds >> 2)):
                return

    def _pass_up(self) -> None:
        arriving = [0] * 8
        for rank in range(self.size - 1, -1, -1):
            node = self.order[rank]
            for word in range(8):
                arriving[word] = 0
            for at in range(self.starts[2 * node + 1], self.starts[2 * node + 2]):
                other = 32 * self.ends[at] + 48
                for word in range(8):
                    arriving[word] |= self.words[other + word]
            own = 32 * node + 32
            # All loads come before the stores, or the C compiler would not use vector instructions.
            for word in range(8):
                arriving[word] = self.words[own + 16 + word] | arriving[word] & ~self.words[own + word]
            for word in range(8):
                self.words[own + 16 + word] = arriving[word]

    def _pass_down(self) -> int:
        """Counts the queries still unsettled: not met, and newly turned upward at an observed node."""
        arriving, rising, met, turned = [0] * 8, [0] * 8, [0] * 8, [0] * 8
        for rank in range(self.size):
            node = self.order[rank]
            for word in range(8):
                arriving[word] = 0
            for at in range(self.starts[2 * node], self.starts[2 * node + 1]):
                other = 32 * self.ends[at] + 56
                for word in range(8):
                    arriving[word] |= self.words[other + word]
            own = 32 * node + 32
            for word in range(8):
                observed, upward = self.words[own + word], self.words[own + 16 + word]
                turning = arriving[word] & observed & ~upward
                downward = (arriving[word] | upward) & ~observed
                met[word] |= downward & self.words[own + 8 + word]
                turned[word] |= turning
                rising[word], arriving[word] = upward | turning, downward
            for word in range(8):
                self.words[own + 16 + word] = rising[word]
            for word in range(8):
                self.words[own + 24 + word] = arriving[word]
        count = 0
        for word in range(8):
            self.met[word] = met[word]
            self.unsettled[word] = bits = turned[word] & ~met[word]
            while bits:
                bits &= bits - 1
                count += 1
        return count

    def _store(self, start: int, stop: int) -> None:
        for lane in range(stop - start):
            self.answers[start + lane] = (~self.met[lane >> 6] >> (lane & 63)) & 1
