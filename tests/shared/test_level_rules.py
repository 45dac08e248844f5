import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tonebox_hil.earphone import Earphone
from tonebox_shared import levels, safety
from tonebox_shared.calibration import Calibration
from tonebox_shared.errors import InputError
from tonebox_shared.presentation import Presentation

FIELDS = Earphone().calibration().fields()


def calibration(**changes):
    return Calibration.from_fields(FIELDS | changes)


def narrow(full_scale_db_spl):
    rows = {ear: [full_scale_db_spl] * 2 for ear in ("left", "right")}
    return calibration(frequencies_hz=[500, 4000], full_scale_db_spl=rows, reference_db_spl=[11.5, None])


@given(st.integers(-16_000, 0))
def test_integer_amplitudes_match_the_formula(level_cdb):
    assert levels.amplitude_q60(level_cdb / 100) / 2**60 == pytest.approx(10 ** (level_cdb / 2000), rel=1e-8)


@given(st.floats(125, 8000))
def test_levels_are_interpolated_over_log_frequency(frequency_hz):
    expected = np.interp(
        math.log(frequency_hz), np.log(FIELDS["frequencies_hz"]), FIELDS["full_scale_db_spl"]["left"]
    )
    assert calibration().full_scale_at("left", frequency_hz) == pytest.approx(expected, abs=0.007)


@pytest.mark.parametrize(("frequency_hz", "weight_db"), [(125, -16.2), (1000, 0), (4000, 1.0), (8000, -1.1)])
def test_a_weighting(frequency_hz, weight_db):
    assert levels.a_weighting_db(frequency_hz) == pytest.approx(weight_db, abs=0.06)


def test_the_dose_halves_for_every_three_decibels():
    assert levels.noise_dose(85, 8 * 3_600_000) == pytest.approx(1)
    assert levels.noise_dose(100, 15 * 60_000) == pytest.approx(1)


@pytest.mark.parametrize(
    ("fields", "box", "cause"),
    [
        ({"level_db_spl": 105.01}, calibration(), "ceiling of 105"),
        ({"level_db_spl": 91}, calibration(ceiling_db_spl=90), "ceiling of 90"),
        ({"level_db_spl": 60, "masker_db_spl": 106}, calibration(), "ceiling"),
        ({"level_db_spl": 100.1}, narrow(100), "clip"),
        ({"level_db_spl": 94, "signal": "noise"}, narrow(100), "clip"),
        ({"level_db_spl": 60, "frequency_hz": 250}, narrow(100), "outside the calibration"),
        ({"level_db_spl": 0}, None, "not calibrated"),
        ({"level_dbfs": -60, "masker_db_spl": 0}, None, "not calibrated"),
        ({"level_dbfs": -40}, None, "key press"),
        ({"level_dbfs": -41, "frequency_hz": 131}, narrow(150), "ceiling"),
        ({"level_dbfs": -60, "signal": "harmonic", "frequency_hz": 2000}, None, "1600 Hz"),
        ({"level_db_spl": 60, "signal": "clip"}, calibration(), "upload"),
    ],
)
def test_refusals(fields, box, cause):
    with pytest.raises(InputError, match=cause):
        safety.plan(Presentation(**fields), box)


def test_a_key_press_allows_calibration_tones_but_not_past_the_ceiling():
    assert safety.plan(Presentation(level_dbfs=-10), None, unlocked=True)[0].level_dbfs == -10
    with pytest.raises(InputError, match="up to -10 dBFS"):
        safety.plan(Presentation(level_dbfs=-9), None, unlocked=True)
    with pytest.raises(InputError, match="ceiling"):
        safety.plan(Presentation(level_dbfs=-10), calibration(), unlocked=True)


def test_no_calibration_lifts_the_ceiling_past_120():
    with pytest.raises(InputError, match="ceiling"):
        calibration(ceiling_db_spl=120.5)


def test_hearing_level_exists_only_at_a_reference_level():
    assert narrow(100).max_level_db_hl("left", 500) == 88.5
    for frequency_hz in (1000, 4000):
        with pytest.raises(InputError, match="no reference level"):
            narrow(100).reference_at(frequency_hz)


def test_a_newer_calibration_is_refused_by_name():
    with pytest.raises(InputError, match="newer format"):
        calibration(format=2)


json_values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["left", "right"]), inner),
)


@given(st.sampled_from(sorted(FIELDS)), json_values)
def test_a_spoilt_calibration_is_refused_or_still_safe(name, value):
    try:
        spoilt = calibration(**{name: value})
    except InputError:
        return
    assert 60 <= spoilt.max_level_db_spl("right", 1000) <= 120
