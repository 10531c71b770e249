"""A long run of random queries, each answered by dsep singly and in a batch, by CIfly and by networkx."""

from __future__ import annotations

import random
import sys
from collections import Counter

import networkx as nx
from benchmarks import peers
from benchmarks.harness import random_dag
from benchmarks.queries import as_rows

import dsep


def main(total: int = 1_000_000) -> None:
    tally: Counter[str] = Counter()
    rng = random.Random(0)
    while tally["networkx"] < total:
        size = rng.choice([8, 8, 12, 12, 20, 20, 40, 150])
        edges = random_dag(size, rng.uniform(0.6, 3), rng.randrange(2**32))
        cyclic = rng.random() < 0.2  # networkx refuses these, so only CIfly judges them.
        edges += [tuple(rng.choices(range(size), k=2)) for _ in range(cyclic * (1 + size // 8))]
        confounded = [tuple(rng.sample(range(size), 2)) for _ in range(rng.choice([0, 0, 1, 3]))]
        hidden = [(size + place, end) for place, edge in enumerate(confounded) for end in edge]
        graph = dsep.Graph(edges, bidirected=confounded, nodes=range(size))
        theirs = peers.networkx_graph(range(size), edges + hidden)
        reach, parsed, rules = peers.cifly([*edges, *hidden, (size - 1, size + len(confounded))])
        drawn = (
            rng.sample(range(size), 2 + rng.randint(0, rng.choice([2, 6, size - 2]))) for _ in range(600)
        )
        queries = [(x, y, given) for x, y, *given in drawn]
        batch = dsep.separated_many(graph, as_rows(queries), assume="linear").tolist()
        for (x, y, given), in_batch in zip(queries, batch, strict=True):
            answers = {in_batch, dsep.d_separated(graph, x, y, given)}
            answers.add(y not in reach(parsed, {"X": [x], "Z": given}, rules))
            if not cyclic:
                answers.add(nx.is_d_separator(theirs, {x}, {y}, set(given)))
            assert len(answers) == 1, (graph.directed, graph.bidirected, x, y, given)
        tally.update(CIfly=len(queries), networkx=len(queries) * (not cyclic), separated=sum(batch))
    print(
        f"No disagreement in {tally['CIfly']:,} queries with CIfly, {tally['networkx']:,} of them also with "
        f"networkx; {tally['separated']:,} were separated."
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
