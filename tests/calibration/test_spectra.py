import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tonebox_calibration.spectra import band_edges_hz, line, peak_frequency_hz, spectrum

RATE_HZ = 44_100


def burst(frequency_hz, rms, start_s=0.2, noise_rms=0.0):
    times_s = np.arange(RATE_HZ) / RATE_HZ
    gate = (
        np.sin(np.pi / 2 * np.clip(np.minimum(times_s - start_s, start_s + 0.4 - times_s) / 0.05, 0, 1)) ** 2
    )
    noise = np.random.default_rng(1).normal(0, noise_rms, RATE_HZ)
    return gate * rms * np.sqrt(2) * np.sin(2 * np.pi * frequency_hz * times_s) + noise + 0.3


@given(st.floats(125, 8000), st.floats(0.9, 1.1), st.floats(0.05, 0.5))
def test_a_tone_is_found_wherever_it_lies(near_hz, ratio, start_s):
    samples = burst(near_hz * ratio, 0.01, start_s, noise_rms=0.001)
    found_hz = peak_frequency_hz(samples, RATE_HZ, near_hz)
    assert found_hz == pytest.approx(near_hz * ratio, abs=0.1)
    assert line(samples, RATE_HZ, found_hz).rms == pytest.approx(0.01, rel=0.02)


def test_louder_hum_is_not_taken_for_the_tone():
    assert peak_frequency_hz(burst(125, 0.01) + burst(50, 0.3), RATE_HZ, 125) == pytest.approx(125, abs=0.2)


def test_silence_has_no_line():
    silence = np.zeros(RATE_HZ)
    assert line(silence, RATE_HZ, peak_frequency_hz(silence, RATE_HZ, 1000)).rms == 0


def test_the_noise_beside_a_line_is_that_of_its_bandwidth():
    expected = np.sqrt(np.log(2) * 1.5 * 5 / (RATE_HZ / 2))  # the median, in a Hann window's 7.5 Hz
    assert line(burst(1000, 1, noise_rms=1), RATE_HZ, 1000).noise_rms == pytest.approx(expected, rel=0.25)


def test_a_steady_sine_shows_its_mean_square():
    frequencies_hz, power = spectrum(np.sin(2 * np.pi * 1000 * np.arange(RATE_HZ) / RATE_HZ), RATE_HZ, 10)
    assert (frequencies_hz[np.argmax(power)], power.max()) == pytest.approx((1000, 0.5), rel=1e-3)


@pytest.mark.parametrize("octaves", [0.25, 1 / 3, 0.5, 1])
def test_the_edges_of_a_band_of_noise(octaves):
    edges_hz = 2000 * 2 ** np.array([-octaves / 2, octaves / 2])
    lines = np.fft.rfft(np.random.default_rng(2).normal(size=2 * RATE_HZ))
    lines[np.digitize(np.arange(len(lines)) / 2, edges_hz) != 1] = 0
    assert band_edges_hz(np.fft.irfft(lines), RATE_HZ, 2000) == pytest.approx(edges_hz, rel=0.006)
