import pytest

import dsep
from definitions import random_graph

DAGS = [random_graph(seed, (6, 8), loops=False, bidirected=False) for seed in range(4)]


def both_ways(pattern):
    return {*pattern.directed, *pattern.undirected, *(edge[::-1] for edge in pattern.undirected)}


@pytest.mark.parametrize("dag", DAGS)
def test_pc_in_causal_learn_finds_the_cpdag(peer, dag):
    oracle = dsep.Oracle(dag)
    found = peer("causallearn.search.ConstraintBased.PC").pc(
        oracle.data, 0.5, oracle.causal_learn_test(), show_progress=False
    )
    tails = zip(*(found.G.graph == -1).nonzero(), strict=True)
    assert {(oracle.nodes[tail], oracle.nodes[head]) for tail, head in tails} == both_ways(dsep.cpdag(dag))


def test_fci_in_causal_learn_finds_a_hidden_confounder(peer):
    oracle = dsep.Oracle(dsep.parse("a -> b <- u -> c <- d; u [latent]"))
    fci = peer("causallearn.search.ConstraintBased.FCI").fci
    found, _ = fci(oracle.data, oracle.causal_learn_test(), 0.5, show_progress=False)
    assert oracle.nodes == tuple("abcd")
    assert found.graph.tolist() == [[0, 2, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 2, 0]]


@pytest.mark.parametrize("dag", DAGS)
def test_pc_in_pgmpy_finds_the_cpdag(peer, dag):
    oracle = dsep.Oracle(dag)
    search = peer("pgmpy.causal_discovery").PC(
        variant="stable", ci_test=oracle, max_cond_vars=len(oracle.nodes), n_jobs=1, show_progress=False
    )
    found = search.fit(peer("pandas").DataFrame(oracle.data, columns=oracle.nodes)).causal_graph_
    assert set(found.edges()) == both_ways(dsep.cpdag(dag))


def test_selection_and_feedback_reach_the_oracle():
    assert not dsep.Oracle(dsep.parse("a -> s <- b; s [selected]"))("a", "b")
    neal = dsep.example("neal")
    assert not dsep.Oracle(neal)("X4", "X5", ["X2"]) and dsep.Oracle(neal, assume="linear")(
        "X4", "X5", ["X2"]
    )
