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
    from dsep._kernels import uncompiled as cython  # type: ignore[no-redef]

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
        self.met, self.turned = [0] * 8, [0] * 8
        self.rounds = 0

    def _borrow(self, engine: Engine) -> None:
        self.search = engine.take()

    def release(self, engine: Engine) -> None:
        engine.give(self.search)

    def steps(self) -> int:
        return self.search.steps

    def run(self, start: int, stop: int, most_rounds: int) -> int:
        """Answers these rows, by sweeps if ``most_rounds`` is not 0. Returns the first bad row, or -1."""
        if most_rounds and not len(self.words):
            self.words = array("Q", [0]) * (32 * (self.size + 1))
        with cython.nogil:
            bad_row = self.answer(start, stop, most_rounds)
        return bad_row

    def answer(self, start: int, stop: int, most_rounds: int) -> int:
        while start < stop:
            end = min(start + LANES, stop)
            if most_rounds and self._load(start, end):
                self._sweep(most_rounds)
                self._store(start, end)
                for word in range(8):
                    # A query with many observed nodes can need as many rounds; those finish singly.
                    for row in range(
                        start + 64 * word, min(start + 64 * word + 64, end) if self.turned[word] else 0
                    ):
                        if self.turned[word] >> ((row - start) & 63) & 1 and not self._single(row):
                            return row
            else:
                for row in range(start, end):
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

    def _sweep(self, most_rounds: int) -> None:
        """Leaves in `met` the queries found connected, and in `turned` those still unsettled."""
        for _ in range(most_rounds):
            self.rounds += 1
            self._pass_up()
            if not self._pass_down():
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
            for word in range(8):
                self.words[own + 16 + word] |= arriving[word] & ~self.words[own + word]

    def _pass_down(self) -> bool:
        """Whether a walk of an unsettled query newly turned upward at an observed node."""
        arriving, met, turned = [0] * 8, [0] * 8, [0] * 8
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
                self.words[own + 16 + word] = upward | turning
                self.words[own + 24 + word] = downward
        unsettled = False
        for word in range(8):
            self.met[word] = met[word]
            self.turned[word] = turned[word] & ~met[word]
            unsettled |= self.turned[word] != 0
        return unsettled

    def _store(self, start: int, stop: int) -> None:
        for lane in range(stop - start):
            self.answers[start + lane] = (~self.met[lane >> 6] >> (lane & 63)) & 1
