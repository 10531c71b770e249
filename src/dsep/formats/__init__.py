"""Reading and writing graphs and models. Each format's module is imported on first use."""

from dsep.formats.detection import format_of_text
from dsep.formats.dispatch import parse, read, read_stream, to_text, write
from dsep.formats.registry import FORMATS, Format
from dsep.formats.spreadsheet import neutralize, restore

__all__ = [
    "FORMATS",
    "Format",
    "format_of_text",
    "neutralize",
    "parse",
    "read",
    "read_stream",
    "restore",
    "to_text",
    "write",
]
