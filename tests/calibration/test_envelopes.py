import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tonebox_calibration.envelopes import envelope

RATE_HZ = 48_000
TIMES_MS = np.arange(RATE_HZ) / 48


def gate(start_ms, length_ms, ramp_ms):
    from_edge_ms = np.minimum(TIMES_MS - start_ms, start_ms + length_ms - TIMES_MS)
    return np.sin(np.pi / 2 * np.clip(from_edge_ms / ramp_ms, 0, 1)) ** 2


@given(st.floats(50, 400), st.floats(10, 90))
def test_a_raised_cosine_is_timed(start_ms, ramp_ms):
    shape = envelope(gate(start_ms, 500, ramp_ms) * np.sin(2 * np.pi * TIMES_MS) + 5, RATE_HZ, 500, 1500)
    (burst,) = shape.bursts()
    assert shape.plateau == pytest.approx(np.sqrt(0.5), rel=1e-3)
    assert burst == pytest.approx((start_ms + ramp_ms / 2, start_ms + 500 - ramp_ms / 2), abs=0.05)
    assert shape.span_at(burst, -1)[0] - shape.span_at(burst, -20)[0] == pytest.approx(
        0.581 * ramp_ms, abs=0.1
    )


def test_a_click_is_no_burst():
    samples = (gate(100, 200, 20) + gate(600, 200, 20)) * np.sin(2 * np.pi * TIMES_MS)
    samples[450 * 48] += 50
    assert np.allclose(envelope(samples, RATE_HZ, 500, 1500).bursts(), [(110, 290), (610, 790)], atol=0.1)


def test_the_frequency_of_a_glide():
    shape = envelope(np.sin(2 * np.pi * (0.9 * TIMES_MS + 1e-4 * TIMES_MS**2)), RATE_HZ, 500, 1500)
    assert shape.frequency_hz(250, 750)[[0, -1]] == pytest.approx([950, 1050], abs=0.5)
