"""The one search behind every separation query.

It has two moves, which share their marks and take turns, with twice the allowance each round.

*Climbing* goes upward only. Each of x, y and the observed nodes claims its ancestors, and two that claim
the same node merge: that is moralization, done lazily. It ends when x and y merge, or when the ancestors
run out, so it is quick wherever those are few.

*Walking* follows open walks from x and from y, on the side with fewer edges waiting. It ends when the sides
meet or either runs out, so it is quick wherever one end is fenced in. Its states are segments of the packed
adjacency: "a walk may leave this node for its parents", or "for its children". A walk that arrives at an
unobserved node from a child may leave both ways, and from a parent only downward. At an observed node it
may only turn from a parent back to the parents.
"""

from __future__ import annotations

from dsep._kernels.digraph import DOWN, Digraph, Ints, filled, flagged

# A node's mark is the query's stamp plus these bits. Marks below the stamp are stale, so nothing
# is cleared between queries.
FROM_X = 3  # Bit 1: a walk from x may leave upward. Bit 2: downward.
FROM_Y = 12  # The same two bits for walks from y.
OBSERVED = 16
CLAIMED = 32  # Reached by climbing.
TRACED = 64  # The gates above this node have been opened.
STAMP_STEP = 128
LAST_STAMP = 2**31 - 2 * 128

FIRST_ALLOWANCE = 96  # Edges; most queries on real graphs end within it.


class Engine:
    """A graph to search, with a pool of scratch space: one `Search` for each thread at work.

    With ``gates`` (what `find_gates` returns), a walk may also turn upward at any node of a gate that is
    an ancestor of the query. That is closure separation.
    """

    def __init__(self, graph: Digraph, order: Ints = None, gates: tuple[Ints, ...] | None = None):
        self.graph = graph
        self.order = order  # Topological, or None if the graph has loops.
        self.gate_of, self.gate_above, self.gate_ring = gates or (None, None, None)
        self.idle = [Search(self)]
        self.blankets: list[object] = []  # Scratch space for Markov blankets, pooled likewise.

    def take(self) -> Search:
        """Scratch space that is the caller's alone, ready for a new query, until it is given back."""
        try:
            search = self.idle.pop()
        except IndexError:
            search = Search(self)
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
        reached = search.reached(self.graph)
        self.give(search)
        return reached

    def stopping_points(self, x: list[int], y: list[int], given: list[int]) -> list[int]:
        """For separated ends, the nodes at which routes from ``y`` first meet the walks from ``x``."""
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

    def __init__(self, engine: Engine) -> None:
        self.size = size = engine.graph.size
        self.starts = engine.graph.starts
        self.ends = engine.graph.ends
        self.marks = filled(size, 0)
        self.stamp = 0
        self.first_allowance = FIRST_ALLOWANCE
        self.steps = 0  # Edges crossed so far, by which a batch picks its method.
        # Climbing: the claimed nodes in order, and a union-find forest of who claimed them, in which
        # `size` stands for x and `size + 1` for y.
        self.claimed, self.claimant = filled(size + 1, 0), filled(size + 2, size)
        self.claimant[self.size + 1] = size + 1
        # Walking: the states of x's side from 0, and of y's from `y_base`. Each side has one spare place,
        # since a state is written before it is known to be new.
        self.y_base = 2 * size + 1
        self.queue = filled(2 * self.y_base, 0)
        self.head, self.tail, self.waiting = [0, 0], [0, 0], [0, 0]
        self.gated = engine.gate_of is not None
        if self.gated:
            self.gate_of, self.gate_above, self.gate_ring = (
                engine.gate_of,
                engine.gate_above,
                engine.gate_ring,
            )
        # A gate is open at the query's stamp, and at one more if it also holds an observed node.
        self.gate_stamps = filled(size + 1 if self.gated else 0, 0)

    def begin(self) -> None:
        if self.stamp >= LAST_STAMP:
            for node in range(self.size):
                self.marks[node] = 0
            for gate in range(len(self.gate_stamps)):
                self.gate_stamps[gate] = 0
            self.stamp = 0
        self.stamp += STAMP_STEP
        self.climbed = self.claims = 0

    def bits(self, node: int) -> int:
        return max(self.marks[node] - self.stamp, 0)

    def add(self, node: int, role: int) -> int:
        """Gives a node the role FROM_X, FROM_Y or OBSERVED. Returns any other role that it had."""
        bits = self.bits(node)
        if bits:
            return bits & ~CLAIMED & ~role
        self.marks[node] = self.stamp + role + CLAIMED
        self.claimant[node] = node if role == OBSERVED else self.size + (role == FROM_Y)
        self.claimed[self.claims] = node
        self.claims += 1
        return 0

    def connected(self) -> bool:
        """Whether an open walk joins x and y."""
        sources = self.claims
        allowance = self.first_allowance
        while not self._climb(allowance):
            if self.climbed == self.claims:
                return False
            if allowance == self.first_allowance:
                self._start_walking(sources)
            # Climbing usually wins, but not through an open gate, all of which it must claim.
            limit = self.steps + (2 * allowance if self.gate_is_open else allowance >> 2)
            while self.waiting[0] and self.waiting[1]:
                side = 1 if self.waiting[1] < self.waiting[0] else 0
                state = self.queue[self.head[side]]
                if self.steps + self.starts[state + 1] - self.starts[state] > limit:
                    break
                if self._walk(side):
                    return True
            else:
                return False
            allowance *= 2
        return True

    def _climb(self, allowance: int) -> bool:
        """Claims the parents of claimed nodes, over at most so many edges. Returns whether x and y merged."""
        limit = self.steps + allowance
        while self.climbed < self.claims:
            node = self.claimed[self.climbed]
            first, last = self.starts[2 * node], self.starts[2 * node + 1]
            if self.steps + last - first > limit:
                break
            self.steps += last - first + 1
            self.climbed += 1
            owner = self.claimant[node]
            for at in range(first, last):
                if self._claim(self.ends[at], owner):
                    return True
            if self.gated:
                if self._cross_gate(node, owner):
                    return True
                # The whole gate joins the ancestral set.
                node = self.gate_ring[node]
                if not self.bits(node) & CLAIMED and self._claim(node, node):
                    return True
        return False

    def _claim(self, node: int, owner: int) -> bool:
        bits = self.bits(node)
        # Written without branches, which on random graphs are mispredicted half the time.
        is_new = 0 if bits & CLAIMED else 1
        rival = owner * is_new + self.claimant[node] * (1 - is_new)
        self.marks[node] = self.stamp + (bits | CLAIMED)
        self.claimant[node] = rival
        self.claimed[self.claims] = node
        self.claims += is_new
        if (rival != owner) & (bits & OBSERVED == 0):
            return self._merge(rival, owner)
        if is_new & (bits != 0):
            # A walk that may leave this node downward can go on to its owner.
            return (bits & 2 != 0 and self._merge(self.size, owner)) or (
                bits & 8 != 0 and self._merge(self.size + 1, owner)
            )
        return False

    def _merge(self, one: int, other: int) -> bool:
        """Merges two owners, unless they are x and y, which it reports."""
        one, other = self._root(one), self._root(other)
        low, high = min(one, other), max(one, other)
        if low == self.size and high != low:
            return True
        self.claimant[low] = high
        return False

    def _root(self, owner: int) -> int:
        while self.claimant[owner] != owner:
            self.claimant[owner] = self.claimant[self.claimant[owner]]
            owner = self.claimant[owner]
        return owner

    def _start_walking(self, sources: int) -> None:
        self.head[0] = self.tail[0] = 0
        self.head[1] = self.tail[1] = self.y_base
        self.waiting[0] = self.waiting[1] = 0
        self.gate_is_open = False
        if self.gated:
            self._open_gates(sources)
        for place in range(sources):
            node = self.claimed[place]
            if not self.marks[node] & OBSERVED:
                side = 1 if self.marks[node] & FROM_Y else 0
                self.queue[self.tail[side]] = 2 * node
                self.queue[self.tail[side] + 1] = 2 * node + 1
                self.tail[side] += 2
                self.waiting[side] += self.starts[2 * node + 2] - self.starts[2 * node]

    def _open_gates(self, sources: int) -> None:
        """Opens the gates above the query's nodes. The queue is still free, and serves as the stack."""
        for top in range(sources):
            self.queue[top] = self.claimed[top]
        top = sources
        while top:
            top -= 1
            node = self.queue[top]
            if self.gate_above[node] > 0:
                is_cut = self.gate_of[node] != 0 and self.marks[node] & OBSERVED != 0
                gate = self.gate_above[node]
                self.gate_stamps[gate] = max(self.gate_stamps[gate], self.stamp + is_cut)
                self.gate_is_open = True
            if self.gate_above[node] >= 0:
                continue
            for at in range(self.starts[2 * node], self.starts[2 * node + 1]):
                parent = self.ends[at]
                bits = self.bits(parent)
                if self.gate_above[parent] and not bits & TRACED:
                    self.marks[parent] = self.stamp + bits + TRACED
                    self.queue[top] = parent
                    top += 1

    def is_open_gate(self, node: int) -> bool:
        return self.gated and self.gate_stamps[self.gate_of[node]] >= self.stamp

    def _cross_gate(self, node: int, owner: int) -> bool:
        """A shortcut: an open gate with no observed node is connected throughout, so one claim covers it."""
        gate = self.gate_of[node]
        return self.gate_stamps[gate] == self.stamp and self._claim(gate - 1, owner)

    def _walk(self, side: int) -> bool:
        """Crosses the edges of one side's next state. Returns whether that joined x and y."""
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
            if bits & CLAIMED and ways and self._merge(self.size + side, self.claimant[node]):
                return True
            if self.is_open_gate(node) and not bits & OBSERVED:
                ways = 3
            ways &= ~(bits >> shift)
            self.marks[node] = stamp + bits + (ways << shift)
            if self.gated and self._cross_gate(node, self.size + side):
                return True
            parents = (self.starts[2 * node + 1] - self.starts[2 * node]) * (ways & 1)
            children = (self.starts[2 * node + 2] - self.starts[2 * node + 1]) * (ways >> 1)
            self.queue[tail] = 2 * node
            tail += parents != 0
            self.queue[tail] = 2 * node + 1
            tail += children != 0
            waiting += parents + children
        self.tail[side], self.waiting[side] = tail, waiting
        return False

    def spread(self) -> int:
        """Walks from x, with no y. Counts the unobserved nodes reached, and lists them in `claimed`."""
        self._start_walking(self.claims)
        sources = self.tail[0]
        while self.waiting[0]:
            self._walk(0)
        # Only states with edges were queued, so the nodes are collected from the far ends of those.
        for place in range(0, sources, 2):
            self.marks[self.queue[place] >> 1] |= FROM_Y
        count = 0
        for place in range(self.tail[0]):
            state = self.queue[place]
            for at in range(self.starts[state], self.starts[state + 1]):
                node = self.ends[at]
                self.claimed[count] = node
                count += self.marks[node] & (FROM_Y | OBSERVED) == 0
                self.marks[node] |= FROM_Y
        return count

    def reached(self, graph: Digraph) -> list[int]:
        """After `add`: the nodes outside the query that are connected to x, hidden ones included."""
        reached = [self.claimed[place] for place in range(self.spread())]
        shut = set()
        if self.gated:
            for node in reached:
                if self.gate_of[node] and not self.is_open_gate(node):
                    shut.add(self.gate_of[node])
        if not shut:
            return reached
        # A gate above neither x nor an observed node opens just for the targets below it, and has no
        # observed node below it to stop a walk on its way down to them.
        seeds = [node for node in range(self.size) if self.gate_of[node] in shut]
        return list(set(reached).union(flagged(graph.closure(seeds, DOWN))))
