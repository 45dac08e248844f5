"""A result in a table and in plain words."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tonebox.loudness.norms import NormalRange
from tonebox.loudness.results import COMFORTABLE_CU, DISCOMFORT_CU, THRESHOLD_CU, Growth, level_at

COLUMNS = ("Threshold", "Comfortable", "Uncomfortable", "Dynamic range")
TABLE_NOTE = (
    "Levels are in dB SPL and ranges in dB. (Brackets): extrapolated beyond the tones that were played. "
    ">: not reached by the loudest tone played. ≤: a tone of this level was too loud."
)
_CLEARLY_DB = 10  # outside the normal range by this much, a level is worth a sentence
_LOUD_CU = 35
_SENTENCES = {
    "usual": "At {}, faint tones are heard about as well as with normal hearing.",
    "borderline": "At {}, there may be a slight loss, which an audiogram would settle.",
    "raised": "At {}, a tone must be clearly stronger than normal to be heard.",
    "unheard": "At {}, none of the tones that were played was heard.",
    "unknown": "At {}, too little is known to compare the threshold with normal hearing.",
    "recruiting": "Strong tones are still as loud as they are to others at {}: loudness grows unusually "
    "fast (recruitment), which leaves a narrow range between too soft and too loud.",
    "intolerant": "At {}, tones become loud at levels that most people find moderate, as in hyperacusis.",
}


def cells(growth: Growth, level_unit: str = "", range_unit: str = "") -> list[str]:
    """The texts under COLUMNS. An extrapolation is never given as an uncomfortable level."""
    unreached = f"> {math.floor(growth.loudest_db_spl)}{level_unit}"
    if not growth.heard:
        return [unreached, "–", unreached, "–"]
    threshold, comfortable, discomfort = (
        _figure(growth.level_db_spl(cu), level_unit, growth.is_measured(cu))
        for cu in (THRESHOLD_CU, COMFORTABLE_CU, DISCOMFORT_CU)
    )
    if not growth.is_measured(DISCOMFORT_CU):
        too_loud_db_spl = growth.too_loud_db_spl
        discomfort = unreached if too_loud_db_spl is None else f"≤ {math.ceil(too_loud_db_spl)}{level_unit}"
    dynamic_range = _figure(growth.dynamic_range_db, range_unit, growth.is_range_measured)
    return [threshold, comfortable, discomfort, dynamic_range]


def headlines(growths: Sequence[Growth]) -> dict[str, str]:
    """The named levels of one frequency, or how they range over several."""
    if len(growths) == 1:
        return dict(zip(COLUMNS, cells(growths[0], " dB SPL", " dB"), strict=True))

    def span(cu: float) -> str:
        levels = [x for growth in growths if growth.heard and not math.isnan(x := growth.level_db_spl(cu))]
        return f"{round(min(levels))} to {round(max(levels))} dB SPL" if levels else "–"

    too_loud = [growth.too_loud_db_spl for growth in growths if growth.too_loud_db_spl is not None]
    return {
        "Estimated thresholds": span(THRESHOLD_CU),
        "Comfortable levels": span(COMFORTABLE_CU),
        "Softest tone too loud": f"{min(too_loud):.0f} dB SPL" if too_loud else "none",
        "Tones rated": str(sum(len(growth.trials) for growth in growths)),
    }


def _figure(value_db: float, unit: str, measured: bool) -> str:
    if math.isnan(value_db):
        return "–"
    if measured:
        return f"{round(value_db)}{unit}"
    return f"{round(value_db)}{unit}, extrapolated" if unit else f"({round(value_db)})"


def findings(growths: Sequence[Growth], normal: NormalRange) -> str:
    """What one ear's result means."""
    found = [_found(growth, normal) for growth in growths]
    said = [
        sentence.format(_where(places, growths))
        for name, sentence in _SENTENCES.items()
        if (places := [growth for growth, names in zip(growths, found, strict=True) if name in names])
    ]
    if all(growth.too_loud_db_spl is None for growth in growths):
        loudest_db_spl = max(growth.loudest_db_spl for growth in growths)
        said.append(
            f"No uncomfortable level was measured: no tone, up to {loudest_db_spl:.0f} dB SPL, was too loud."
        )
    return " ".join(said)


def _found(growth: Growth, normal: NormalRange) -> set[str]:
    """The keys of _SENTENCES that hold at one frequency."""
    if not growth.heard:
        return {"unheard"}
    low, high = normal.at(growth.frequency_hz)
    threshold_db_spl = growth.boundaries_db_spl[0]
    excess_db = threshold_db_spl - high[0]
    if math.isnan(excess_db) or growth.softest_db_spl > threshold_db_spl + 3 * _CLEARLY_DB:
        found = {"unknown"}
    else:
        found = {
            "raised" if excess_db > 2 * _CLEARLY_DB else "borderline" if excess_db > _CLEARLY_DB else "usual"
        }
    was_strong = any(trial.cu >= COMFORTABLE_CU for trial in growth.trials)
    loud_db_spl = growth.level_db_spl(_LOUD_CU) if was_strong else math.nan
    too_loud_db_spl = math.nan if growth.too_loud_db_spl is None else growth.too_loud_db_spl
    if loud_db_spl < level_at(low, _LOUD_CU) - _CLEARLY_DB / 2 or too_loud_db_spl < low[-1] - _CLEARLY_DB:
        found.add("intolerant")
    elif "raised" in found and loud_db_spl <= level_at(high, _LOUD_CU):
        found.add("recruiting")
    return found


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
