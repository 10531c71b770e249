"""A model's own answer, to stand beside its graph's."""

from __future__ import annotations

from typing import Any

from dsep.budget import Budget
from dsep.draw.explorer.state import State
from dsep.errors import Error


def exact_answer(state: State, budget: Budget) -> dict[str, Any] | None:
    from dsep.models import independent

    if not state.is_model:
        return None
    try:
        exact = independent(state.loaded, *state.query, budget=budget)
        holds = bool(exact)
    except Error as error:
        return {"independent": None, "headline": "No exact answer.", "remarks": [str(error)]}
    return {
        "independent": holds,
        "headline": "Independent." if holds else "Dependent.",
        "remarks": [str(exact)],
    }
