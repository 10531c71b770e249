"""What graphs, models and results look like in a notebook."""

from __future__ import annotations


def rich_views(shown: object) -> dict[str, str]:
    """Pictures and tables of ``shown`` by MIME type. Empty when its text is all there is."""
    return {}
