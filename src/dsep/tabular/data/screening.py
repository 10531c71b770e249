"""Refusing numbers that are plainly not data: codes for missing values, and totals."""

from __future__ import annotations

import numpy as np

from dsep.core.errors import DataError
from dsep.core.wording import Remedy, quoted
from dsep.tabular.data.columns import Array, Column

_NINES = (9, 99, 999, 9999, 99999, 999999)
_CODES = np.array(
    [*_NINES, 77, 88, 97, 98, 888, 997, 998, 9998, -1, -7, -8, -77, -88, -98, *(-n for n in _NINES)]
)
_OUTLYING = 3  # In ranges of the other values.
_ROWS_TO_JUDGE = 10
_LEAST_GAP, _WIDE_GAP = 3, 6
_COMMON_SHARE, _COMMON_ROWS, _ROWS_AFTER_COUNTS = 0.03, 5, 12


def require_plausible(column: Column) -> None:
    if len(column.present) < _ROWS_TO_JUDGE:
        return
    name, as_real = quoted(column.name), Remedy("If it is real", numeric=column.name)
    for extreme in sorted(set(column.extremes).intersection(_CODES.tolist())):
        if _is_a_code(extreme, column.present):
            as_missing = Remedy("If that stands for a missing value", missing={column.name: int(extreme)})
            reason = f"column {name} holds {extreme:g}, far from all its other values"
            raise DataError(reason, remedies=[as_missing, as_real])
    last = column.present[-1]
    if last == column.extremes[1] and last > 0 and not column.categorical:
        above = column.present[:-1]
        if abs(above.sum() - last) <= 1e-4 * last and above.max() < 0.9 * last:
            reason = (
                f"the last value of column {name} is the sum of the others. If that row is a total, remove it"
            )
            raise DataError(reason, remedies=[as_real])


def _is_a_code(extreme: float, values: Array) -> bool:
    """Whether the least or greatest value stands apart, with at most other such codes near it."""
    rest = values[~np.isin(values, _CODES[extreme * _CODES > 0])]
    if not rest.size or (low := rest.min()) == (high := rest.max()) or low < extreme < high:
        return False
    gap = values[values > high].min() - high if extreme > high else low - values[values < low].max()
    if extreme != -1 and gap > _OUTLYING * (high - low):
        return True
    if extreme < 0:  # Only this is negative. A lone -1 is left alone where it could end a scale.
        return bool(low >= 0 and (gap >= _LEAST_GAP if extreme < -1 else low == 1 and _is_a_scale(rest)))
    # A scale stops at a common value, whereas counts peter out, and may skip a few values by chance.
    needed = _ROWS_AFTER_COUNTS if low == 0 and gap < _WIDE_GAP else _COMMON_ROWS
    is_common = np.count_nonzero(rest == high) >= max(_COMMON_SHARE * len(rest), needed)
    return bool(gap >= _LEAST_GAP and is_common and _is_a_scale(rest))


def _is_a_scale(values: Array) -> bool:
    distinct = np.unique(values)
    return len(distinct) > 2 and bool((np.diff(distinct) == 1).all())
