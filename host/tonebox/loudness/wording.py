"""A result in a table and in plain words."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tonebox.loudness.norms import NormalRange
from tonebox.loudness.results import COMFORTABLE_CU, DISCOMFORT_CU, THRESHOLD_CU, Growth

COLUMNS = ("Threshold", "Comfortable", "Uncomfortable", "Dynamic range")
TABLE_NOTE = (
    "Levels are in dB SPL and ranges in dB. A figure in brackets is extrapolated beyond the tones that were "
    "played. An uncomfortable level is given only where it was measured."
)
_CLEARLY_DB = 10  # outside the normal range by this much, a level is worth a sentence


def cells(growth: Growth, level_unit: str = "", range_unit: str = "") -> list[str]:
    """The texts under COLUMNS."""
    if not growth.heard:
        return [f"not heard at {growth.loudest_db_spl:.0f}{level_unit}", "–", "–", "–"]
    threshold, comfortable, discomfort = (
        _figure(growth.level_db_spl(cu), level_unit, growth.is_measured(cu))
        for cu in (THRESHOLD_CU, COMFORTABLE_CU, DISCOMFORT_CU)
    )
    if not growth.is_measured(DISCOMFORT_CU):
        discomfort = (
            f"not reached at {growth.loudest_db_spl:.0f}{level_unit}"
            if growth.too_loud_db_spl is None
            else f"“too loud” at {growth.too_loud_db_spl:.0f}{level_unit}"
        )
    spans = growth.is_measured(THRESHOLD_CU) and growth.is_measured(DISCOMFORT_CU)
    return [threshold, comfortable, discomfort, _figure(growth.dynamic_range_db, range_unit, spans)]


def _figure(value_db: float, unit: str, measured: bool) -> str:
    if math.isnan(value_db):
        return "–"
    return f"{round(value_db)}{unit}" if measured else f"({round(value_db)}{unit})"


def findings(growths: Sequence[Growth], normal: NormalRange) -> str:
    """What one ear's result means."""
    unheard, raised, recruiting, intolerant, unknown, usual = [], [], [], [], [], []
    for growth in growths:
        low, high = normal.at(growth.frequency_hz)
        threshold, loud = growth.boundaries_db_spl[0], growth.level_db_spl(35)
        discomfort = growth.measured_db_spl(DISCOMFORT_CU) or growth.too_loud_db_spl
        is_intolerant = discomfort is not None and discomfort < low[-1] - _CLEARLY_DB
        if is_intolerant:
            intolerant.append(growth)
        if not growth.heard:
            unheard.append(growth)
        elif math.isnan(threshold + high[0]):
            unknown.append(growth)
        elif threshold > high[0] + _CLEARLY_DB:
            raised.append(growth)
            if growth.is_measured(35) and loud <= high[6]:
                recruiting.append(growth)
        elif not is_intolerant:
            usual.append(growth)
    sentences = [
        (usual, "At {}, soft tones are heard about as well as with normal hearing."),
        (unheard, "At {}, none of the tones that were played was heard."),
        (raised, "At {}, a tone must be stronger than normal to be heard."),
        (
            recruiting,
            "Yet at {} strong tones sound as loud as they do to others: loudness grows unusually fast "
            "(recruitment), which leaves a narrow range for a hearing aid to work in.",
        ),
        (intolerant, "At {}, tones became too loud at levels that most people bear."),
        (unknown, "At {}, the threshold cannot be compared with normal hearing."),
    ]
    said = [sentence.format(_where(found, growths)) for found, sentence in sentences if found]
    if all(growth.too_loud_db_spl is None for growth in growths):
        loudest_db_spl = max(growth.loudest_db_spl for growth in growths)
        said.append(
            f"No tone, up to {loudest_db_spl:.0f} dB SPL, was too loud, so no uncomfortable level was measured."
        )
    return " ".join(said)


def _where(found: Sequence[Growth], tested: Sequence[Growth]) -> str:
    """Three or more neighbouring test frequencies read as a span."""
    if len(found) == len(tested) > 2:
        return "every frequency"
    found_hz = {growth.frequency_hz for growth in found}
    runs: list[list[float]] = [[]]
    for growth in tested:
        if growth.frequency_hz in found_hz:
            runs[-1].append(growth.frequency_hz)
        else:
            runs.append([])
    parts = [text for run in runs for text in ([f"{run[0]} to {run[-1]}"] if len(run) > 2 else map(str, run))]
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]])) + " Hz"
