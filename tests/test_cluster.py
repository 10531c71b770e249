"""The recipe of docs/parallel.md, on a real local Dask cluster."""

import re
from pathlib import Path

import numpy as np

import dsep


def test_the_recipe_gives_the_same_answers(peer):
    peer("distributed")
    page = (Path(__file__).parents[1] / "docs" / "parallel.md").read_text(encoding="utf-8")
    (recipe,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    names = {"__name__": "__main__"}
    exec(recipe, names)
    assert np.array_equal(
        names["answers"], dsep.separated_many(names["model"], names["queries"], assume="finite")
    )
    assert 0 < names["answers"].sum() < len(names["queries"])
    assert names["report"] == dsep.audit(names["model"]) and names["report"].coverage.tried == 672
