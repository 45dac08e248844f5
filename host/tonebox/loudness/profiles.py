"""Many ears' category boundaries: what a catalog and a population model are made from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Profiles:
    """boundaries_db_spl is indexed [ear of a listener, frequency, boundary].

    All ten boundaries are NaN where that ear lacks that frequency. Neighbouring boundaries may cross.
    """

    frequencies_hz: tuple[float, ...]  # rising
    boundaries_db_spl: np.ndarray
