"""What a causal graph implies, why, and whether that still holds when the graph has feedback.

>>> import dsep
>>> dsep.separated(dsep.parse("mood -> friend -> pet"), "mood", "pet", given="friend")
True
"""

from importlib import import_module
from types import FunctionType
from typing import TYPE_CHECKING, Any
from warnings import warn

from dsep.budget import Budget
from dsep.errors import (
    DataError,
    Error,
    FileError,
    GraphError,
    LimitError,
    MissingExtraError,
    ModelError,
    ParseError,
    QueryError,
    UndecidedError,
    UnknownNameError,
)
from dsep.graph import Graph, as_graph
from dsep.results import Displayable
from dsep.separation.queries import d_separated, markov_blanket, reachable, separated, sigma_separated
from dsep.statements import Statement

if TYPE_CHECKING:
    from dsep.audit.counterexamples import counterexample
    from dsep.audit.report import audit
    from dsep.data import check_data
    from dsep.draw.picture import draw
    from dsep.examples import example
    from dsep.formats import parse, read, to_text, write
    from dsep.formats.frames import from_frame, to_frame
    from dsep.formats.objects import as_model, to_causallearn, to_networkx, to_pgmpy, to_pyagrum
    from dsep.models import (
        Model,
        bernoulli,
        categorical,
        discretize,
        distribution,
        dynamics,
        independent,
        normal,
        run,
        sample,
        solutions,
        solvability,
        uniform,
    )
    from dsep.separation.adjustment import adjustment_sets, is_adjustment_set
    from dsep.separation.batch import separated_many
    from dsep.separation.equivalence import cpdag, markov_equivalent
    from dsep.separation.identification import front_door_sets, instruments
    from dsep.separation.implications import implied_independencies
    from dsep.separation.moral import moral_graph
    from dsep.separation.oracle import Oracle
    from dsep.separation.paths import paths
    from dsep.separation.projection import latent_projection
    from dsep.separation.separators import (
        is_minimal_separator,
        minimal_separator,
        minimal_separators,
        minimum_separator,
    )
    from dsep.separation.verdict import explain

__version__ = "0.1.0"

COMPILED = not isinstance(separated, FunctionType)
if not COMPILED:
    warn(
        "dsep is running interpreted, and slowly; reinstall it with a C compiler",
        RuntimeWarning,
        stacklevel=1,
    )

__all__ = [
    "Budget",
    "DataError",
    "Error",
    "FileError",
    "Graph",
    "GraphError",
    "LimitError",
    "MissingExtraError",
    "Model",
    "ModelError",
    "Oracle",
    "ParseError",
    "QueryError",
    "Statement",
    "UndecidedError",
    "UnknownNameError",
    "adjustment_sets",
    "as_graph",
    "as_model",
    "audit",
    "bernoulli",
    "categorical",
    "check_data",
    "counterexample",
    "cpdag",
    "d_separated",
    "discretize",
    "distribution",
    "draw",
    "dynamics",
    "example",
    "explain",
    "from_frame",
    "front_door_sets",
    "implied_independencies",
    "independent",
    "instruments",
    "is_adjustment_set",
    "is_minimal_separator",
    "latent_projection",
    "markov_blanket",
    "markov_equivalent",
    "minimal_separator",
    "minimal_separators",
    "minimum_separator",
    "moral_graph",
    "normal",
    "parse",
    "paths",
    "reachable",
    "read",
    "run",
    "sample",
    "separated",
    "separated_many",
    "sigma_separated",
    "solutions",
    "solvability",
    "to_causallearn",
    "to_frame",
    "to_networkx",
    "to_pgmpy",
    "to_pyagrum",
    "to_text",
    "uniform",
    "write",
]

# Imported on first use, so that a query does not pay for NumPy or a SAT solver.
_LAZY = {
    "audit.counterexamples": ["counterexample"],
    "audit.report": ["audit"],
    "data": ["check_data"],
    "draw.picture": ["draw"],
    "examples": ["example"],
    "formats": ["parse", "read", "to_text", "write"],
    "formats.frames": ["from_frame", "to_frame"],
    "formats.objects": ["as_model", "to_causallearn", "to_networkx", "to_pgmpy", "to_pyagrum"],
    "models": [
        "Model",
        "bernoulli",
        "categorical",
        "discretize",
        "distribution",
        "dynamics",
        "independent",
        "normal",
        "run",
        "sample",
        "solutions",
        "solvability",
        "uniform",
    ],
    "separation.adjustment": ["adjustment_sets", "is_adjustment_set"],
    "separation.batch": ["separated_many"],
    "separation.equivalence": ["cpdag", "markov_equivalent"],
    "separation.identification": ["front_door_sets", "instruments"],
    "separation.implications": ["implied_independencies"],
    "separation.moral": ["moral_graph"],
    "separation.oracle": ["Oracle"],
    "separation.paths": ["paths"],
    "separation.projection": ["latent_projection"],
    "separation.separators": [
        "is_minimal_separator",
        "minimal_separator",
        "minimal_separators",
        "minimum_separator",
    ],
    "separation.verdict": ["explain"],
}

# `audit` and `draw` each name a function and a package. Python binds a package here only when it is
# first imported, so importing these two now leaves their names free for the functions.
for _package in ("audit", "draw"):
    import_module(f"dsep.{_package}")
    globals().pop(_package, None)


def __getattr__(name: str) -> Any:
    for module, names in _LAZY.items():
        if name in names:
            globals()[name] = getattr(import_module(f"dsep.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'dsep' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


Displayable.rich_views = staticmethod(lambda shown: import_module("dsep.draw.notebook").rich_views(shown))
