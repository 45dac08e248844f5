import pytest

from tonebox.audiometry.plan import FREQUENCIES_HZ
from tonebox.records import Record, Trial
from tonebox_hil.threshold_listener import ThresholdListener


def _by_point(right, left, frequencies_hz):
    return {
        (ear, f): level
        for ear, levels in (("right", right), ("left", left))
        for f, level in zip(
            frequencies_hz,
            levels if isinstance(levels, list) else [levels] * len(frequencies_hz),
            strict=True,
        )
    }


@pytest.fixture
def listener():
    """A listener from each ear's thresholds: one level, or one for each frequency."""

    def make(right, left, frequencies_hz=FREQUENCIES_HZ, **habits):
        return ThresholdListener(_by_point(right, left, frequencies_hz), **habits)

    return make


@pytest.fixture
def marked():
    """The record of a manual test with these marks. None is no response at 90 dB HL."""

    def make(right, left, frequencies_hz=(500, 1000, 2000, 3000, 4000), trials=(), **fields):
        settings = {
            "procedure": "manual",
            "signal": "tone",
            "seed": 1,
            "frequencies_hz": list(frequencies_hz),
            "ears": ["right", "left"],
            "transducer": "TDH-39",
            "max_level_db_hl": 110,
            "max_masker_db_hl": 80,
        }
        marks = [
            {"do": "mark", "ear": ear, "frequency_hz": f}
            | ({"level_db_hl": 90, "no_response": True} if level is None else {"level_db_hl": level})
            for (ear, f), level in _by_point(right, left, frequencies_hz).items()
        ]
        rows = [*trials, *(Trial(mark, status="action") for mark in marks)]
        fields = {"id": 1, "started_at": "2027-01-02T09:30:00+01:00"} | fields
        return Record(kind="audiogram", settings=settings, trials=rows, **fields)

    return make
