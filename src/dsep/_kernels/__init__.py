"""Typed loops over flat integer arrays: no names and no messages.

Each module is plain Python. The ``.pxd`` file beside it gives the C types with which Cython
compiles that same source. Compiled code checks no bounds, so callers pass only valid node numbers,
and negative indices are never used.
"""
