"""Measuring a recorded tone."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class MeasuredTone:
    """amplitude: peak, in the units of the samples. residual_db: all else, relative to the tone (THD+N)."""

    frequency_hz: float
    amplitude: float
    residual_db: float


def fit_tone(samples: np.ndarray, rate_hz: float) -> MeasuredTone:
    """The sine that best fits a steady stretch of one channel, by least squares."""
    count = len(samples)
    samples = samples - np.mean(samples)
    spectrum = np.abs(np.fft.rfft(samples * np.hanning(count), 4 * count))
    cycles = float(np.argmax(spectrum)) / 4  # in the whole stretch
    turn = 2 * np.pi * (np.arange(count) / count - 0.5)
    sine = cosine = 0.0
    for _ in range(5):
        sines, cosines = np.sin(cycles * turn), np.cos(cycles * turn)
        basis = np.stack([sines, cosines, np.ones(count), turn * (sine * cosines - cosine * sines)])
        basis[3] /= (size := np.hypot(sine, cosine) or 1.0)
        weights = np.linalg.lstsq(basis @ basis.T, basis @ samples)[0]
        sine, cosine = weights[:2]
        cycles += float(np.clip(weights[3] / size, -0.5, 0.5))
    amplitude = float(np.hypot(sine, cosine))
    residual_power = np.mean((samples - weights @ basis) ** 2)
    tiny = np.finfo(float).tiny
    residual_db = 10 * (np.log10(residual_power + tiny) - np.log10(amplitude**2 / 2 + tiny))
    return MeasuredTone(cycles * rate_hz / count, amplitude, float(residual_db))
