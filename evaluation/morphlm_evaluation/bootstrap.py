"""Bootstrap over rows of additive statistics. Columns are resampled together, which pairs the systems in them."""

import numpy as np
from numpy.typing import NDArray

SAMPLES = 2000
_BLOCK = 1_000_000  # weights held at once


def resampled_sums(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """[rows, columns] to [SAMPLES, columns]. Seeded, so a table is the same each time."""
    # Equal rows are drawn as one, which turns 50,000 words into a few hundred kinds.
    packed = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    _, firsts, copies = np.unique(packed, return_index=True, return_counts=True)
    order = firsts.argsort()  # by place, so that the draws do not depend on the values
    kinds, shares = rows[firsts[order]], copies[order] / len(rows)
    random = np.random.default_rng(0)
    step = max(1, _BLOCK // len(kinds))
    return np.vstack(
        [random.multinomial(len(rows), shares, min(step, SAMPLES - done)) @ kinds for done in range(0, SAMPLES, step)]
    )


def ratio(above: NDArray[np.float64], below: NDArray[np.float64]) -> NDArray[np.float64]:
    """NaN where a resample drew nothing to divide by."""
    return np.asarray(above / np.where(below > 0, below, np.nan))


def interval(samples: NDArray[np.float64]) -> list[float]:
    """The central 95%."""
    known = samples[~np.isnan(samples)]
    return [float(edge) for edge in np.percentile(known, [2.5, 97.5])] if len(known) else [0.0, 0.0]


def p_value(differences: NDArray[np.float64]) -> float:
    """Two-sided. A tie counts on both sides, so a system never differs from itself."""
    known = differences[~np.isnan(differences)]
    rarer = min((known <= 1e-9).sum(), (known >= -1e-9).sum())
    return float(min(1.0, 2 * (rarer + 1) / (len(known) + 1)))
