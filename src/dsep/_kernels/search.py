"""The one search behind every separation query.

A state is a segment of the packed adjacency: "an open walk can leave this node for its parents"
or "for its children". A walk that arrives at an unobserved node from a child may leave both ways,
and from a parent only downward. At an observed node it may only turn from a parent back to the
parents. The search grows from both ends, always on the side with fewer edges waiting.
"""

from __future__ import annotations

from dsep._kernels.digraph import DOWN, Digraph, Ints, filled, flagged

# A node's mark is the query's stamp plus these bits. Marks below the stamp are stale, so nothing
# is cleared between queries.
FROM_X = 3  # Bit 1: a walk from x may leave upward. Bit 2: downward.
FROM_Y = 12  # The same two bits for walks from y.
OBSERVED = 16
TRACED = 32  # The gates above this node have been opened.
STAMP_STEP = 64
LAST_STAMP = 2**31 - 2 * 64


class Engine:
    """A graph to search, with a pool of scratch space: one `Search` for each thread at work.

    With ``gate_of`` (see `find_gates`), a walk may also turn upward at any node of a gate that is an
    ancestor of the query. That is closure separation.
    """

    def __init__(self, graph: Digraph, order: Ints = None, gate_of: Ints = None, gate_above: Ints = None):
        self.graph = graph
        self.order = order  # Topological, or None if the graph has loops.
        self.gate_of = gate_of
        self.gate_above = gate_above
        self.idle = [Search(graph, gate_of, gate_above)]

    def take(self) -> Search:
        """Scratch space that is the caller's alone, ready for a new query, until it is given back."""
        try:
            search = self.idle.pop()
        except IndexError:
            search = Search(self.graph, self.gate_of, self.gate_above)
        search.begin()
        return search

    def give(self, search: Search) -> None:
        self.idle.append(search)

    def connected(self, x: list[int], y: list[int], given: list[int]) -> bool:
        """Whether an open walk joins two disjoint sets of nodes."""
        search = self._loaded(x, y, given)
        answer = search.connected()
        self.give(search)
        return answer

    def reached(self, x: list[int], given: list[int]) -> list[int]:
        """The nodes outside ``x`` and ``given`` that are connected to ``x``, hidden ones included."""
        search = self._loaded(x, [], given)
        reached = search.spread()
        shut = set()
        if search.gated:
            for node in reached:
                if search.gate_of[node] and not search.is_open_gate(node):
                    shut.add(search.gate_of[node])
        self.give(search)
        if not shut:
            return reached
        # A gate above neither x nor an observed node opens just for the targets below it, and has no
        # observed node below it to stop a walk on its way down to them.
        seeds = [node for node in flagged(self.gate_of) if self.gate_of[node] in shut]
        return list(set(reached).union(flagged(self.graph.closure(seeds, DOWN))))

    def stopping_points(self, x: list[int], y: list[int], given: list[int]) -> list[int]:
        """For separated ends, the nodes at which routes from ``y`` first meet the search from ``x``."""
        search = self._loaded(x, [], given)
        search.spread()
        met = filled(search.size, 0)
        for place in range(search.tail[0]):
            state = search.queue[place]
            met[state >> 1] = 1
            for at in range(search.starts[state], search.starts[state + 1]):
                met[search.ends[at]] = 1
        self.give(search)
        return self.graph.border(y, met)

    def _loaded(self, x: list[int], y: list[int], given: list[int]) -> Search:
        search = self.take()
        for node in x:
            search.add(node, FROM_X)
        for node in y:
            search.add(node, FROM_Y)
        for node in given:
            search.add(node, OBSERVED)
        return search


class Search:
    """One query at a time: `begin`, `add` each node, then `connected` or `spread`."""

    def __init__(self, graph: Digraph, gate_of: Ints, gate_above: Ints) -> None:
        self.size = graph.size
        self.starts = graph.starts
        self.ends = graph.ends
        self.marks = filled(graph.size, 0)
        # The states of x's side from 0, and of y's from `y_base`. Each side has one spare place, since
        # a state is written before it is known to be new.
        self.y_base = 2 * graph.size + 1
        self.queue = filled(2 * self.y_base, 0)
        self.gated = gate_of is not None
        self.gate_of = gate_of if self.gated else filled(0, 0)
        self.gate_above = gate_above if self.gated else filled(0, 0)
        self.gate_stamps = filled(graph.size + 1 if self.gated else 0, 0)
        self.untraced = filled(graph.size if self.gated else 0, 0)
        self.head, self.tail, self.waiting = [0, 0], [0, 0], [0, 0]
        self.stamp = 0
        self.steps = 0  # Edges crossed so far, by which a batch picks its method.

    def begin(self) -> None:
        if self.stamp >= LAST_STAMP:
            for node in range(self.size):
                self.marks[node] = 0
            for gate in range(len(self.gate_stamps)):
                self.gate_stamps[gate] = 0
            self.stamp = 0
        self.stamp += STAMP_STEP
        self.head[0] = self.tail[0] = 0
        self.head[1] = self.tail[1] = self.y_base
        self.waiting[0] = self.waiting[1] = 0

    def bits(self, node: int) -> int:
        return max(self.marks[node] - self.stamp, 0)

    def add(self, node: int, role: int) -> int:
        """Gives a node the role FROM_X, FROM_Y or OBSERVED. Returns any other role that it had."""
        bits = self.bits(node)
        if bits & ~TRACED:
            return bits & ~TRACED & ~role
        self.marks[node] = self.stamp + bits + role
        if role != OBSERVED:
            side = 1 if role == FROM_Y else 0
            self.queue[self.tail[side]] = 2 * node
            self.queue[self.tail[side] + 1] = 2 * node + 1
            self.tail[side] += 2
            self.waiting[side] += self.starts[2 * node + 2] - self.starts[2 * node]
        if self.gated:
            self._open_gates_above(node)
        return 0

    def _open_gates_above(self, node: int) -> None:
        self.untraced[0] = node
        top = 1
        while top:
            top -= 1
            node = self.untraced[top]
            if self.gate_above[node] >= 0:
                self.gate_stamps[self.gate_above[node]] = self.stamp if self.gate_above[node] else 0
                continue
            for at in range(self.starts[2 * node], self.starts[2 * node + 1]):
                parent = self.ends[at]
                bits = self.bits(parent)
                if self.gate_above[parent] and not bits & TRACED:
                    self.marks[parent] = self.stamp + bits + TRACED
                    self.untraced[top] = parent
                    top += 1

    def is_open_gate(self, node: int) -> bool:
        return self.gated and self.gate_stamps[self.gate_of[node]] == self.stamp

    def step(self, side: int) -> bool:
        """Crosses the edges of one side's next state. Returns whether it met the other side."""
        state = self.queue[self.head[side]]
        self.head[side] += 1
        first, last = self.starts[state], self.starts[state + 1]
        downward = state & 1
        shift = 2 * side
        # The other side meets this one if it may leave along the same edge in reverse.
        meeting = (2 - downward) << (2 - shift)
        stamp, tail, waiting = self.stamp, self.tail[side], self.waiting[side] - (last - first)
        self.steps += last - first
        for at in range(first, last):
            node = self.ends[at]
            bits = max(self.marks[node] - stamp, 0)
            if bits & meeting:
                return True
            ways = downward if bits & OBSERVED else 3 - downward
            if self.is_open_gate(node) and not bits & OBSERVED:
                ways = 3
            ways &= ~(bits >> shift)
            self.marks[node] = stamp + bits + (ways << shift)
            # No branches here: on random graphs they are mispredicted half the time.
            parents = (self.starts[2 * node + 1] - self.starts[2 * node]) * (ways & 1)
            children = (self.starts[2 * node + 2] - self.starts[2 * node + 1]) * (ways >> 1)
            self.queue[tail] = 2 * node
            tail += parents != 0
            self.queue[tail] = 2 * node + 1
            tail += children != 0
            waiting += parents + children
        self.tail[side], self.waiting[side] = tail, waiting
        return False

    def connected(self) -> bool:
        """Whether an open walk joins x and y."""
        while self.waiting[0] and self.waiting[1]:
            if self.step(1 if self.waiting[1] < self.waiting[0] else 0):
                return True
        return False

    def spread(self) -> list[int]:
        """The unobserved nodes, other than x, that an open walk from x reaches. There must be no y."""
        sources = self.tail[0]
        while self.waiting[0]:
            self.step(0)
        # Only states with edges were queued, so the nodes are collected from the far ends of those.
        for place in range(0, sources, 2):
            self.marks[self.queue[place] >> 1] |= FROM_Y
        reached = []
        for place in range(self.tail[0]):
            state = self.queue[place]
            for at in range(self.starts[state], self.starts[state + 1]):
                node = self.ends[at]
                if not self.marks[node] & (FROM_Y | OBSERVED):
                    self.marks[node] |= FROM_Y
                    reached.append(node)
        return reached
