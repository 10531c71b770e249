"""Data drawn from known graphs, for tests."""

import numpy as np

import dsep

EDGES = [("a", "b"), ("a", "c"), ("b", "d"), ("c", "d"), ("d", "e")]
DIAMOND = dsep.Graph(EDGES)
WITHOUT_AN_EDGE = dsep.Graph([edge for edge in EDGES if edge != ("c", "d")])


def diamond(style, rows, seed):
    """Columns that follow `DIAMOND`: "linear", "categories", "mixed" or "curved"."""
    rng = np.random.default_rng(seed)
    data = {}
    for node in "abcde":
        parents = [data[parent] for parent in DIAMOND.parents(node)]
        if style == "curved":
            parents = [np.sin(2 * parent) + np.abs(parent) for parent in parents]
        data[node] = sum(parents, rng.normal(size=rows))
        if style == "categories" or (style == "mixed" and node in "bd"):
            data[node] = np.digitize(data[node], [-0.7, 0.7]) - 1
    return data


def one_test(data, test=None, **options):
    """The finding for the first column against the second, given the rest."""
    x, y, *given = data
    (finding,) = dsep.check_data(
        dsep.Graph(nodes=data), data, statements=[(x, y, given)], test=test, **options
    )
    return finding
