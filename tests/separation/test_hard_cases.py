"""Inputs written to trigger the kinds of fault that other tools have had."""

import json
from pathlib import Path

import pytest

import dsep

CASES = json.loads(Path(__file__).with_name("hard_cases.json").read_text())


def count_paths(*query):
    return {"all": len(list(dsep.paths(*query))), "open": len(list(dsep.paths(*query, open_only=True)))}


TASKS = {
    "d_separated": dsep.d_separated,
    "sigma_separated": dsep.sigma_separated,
    "minimal_separators": lambda g, x, y, _: sorted(map(sorted, dsep.minimal_separators(g, x, y))),
    "minimum_separator_size": lambda g, x, y, _: len(dsep.minimum_separator(g, x, y)),
    "is_adjustment_set": lambda *query: bool(dsep.is_adjustment_set(*query)),
    "minimal_adjustment_sets": lambda g, x, y, _: sorted(map(sorted, dsep.adjustment_sets(g, x, y))),
    "count_paths": count_paths,
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_hard_case(case):
    if case["task"] == "parse":
        assert dsep.parse(case["text"], case["format"]).replace(exposure=(), outcome=()) == dsep.Graph(
            **case["expected"]
        )
        return
    query = dsep.Graph(**case["graph"]), case["x"], case["y"], case["given"]
    if case["task"] == "refuse":
        with pytest.raises(dsep.Error, match=case["expected"]):
            dsep.separated(*query)
    else:
        assert TASKS[case["task"]](*query) == case["expected"]
