"""The optional packages that drawing needs."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from dsep.errors import MissingExtraError


def need(module: str) -> Any:
    """Imports a package of the extra ``draw``, or says how to install it."""
    try:
        return import_module(module)
    except ImportError:
        hint = 'in dsep\'s folder, run: pip install ".[draw]"'
        raise MissingExtraError(f'this needs the extra "draw" ({module} is missing); {hint}') from None
