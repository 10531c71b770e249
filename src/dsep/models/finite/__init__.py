"""Exact algorithms for models whose variables take finitely many values."""
