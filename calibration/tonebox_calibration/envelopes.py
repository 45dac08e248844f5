"""The envelope of a band of a recorded channel, and the times at which it crosses a level."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

Span = tuple[float, float]  # its start and end, in ms from the first sample

_DECIMATION = 4
_EDGE_MS = 20  # faded, so that the ends of the recording are no click
_SHORTEST_BURST_MS = 20


@dataclass(frozen=True)
class Envelope:
    """analytic: complex, shifted down by `shift_hz`; its magnitude is the rms of a sine."""

    analytic: np.ndarray
    rate_hz: float
    shift_hz: float

    @cached_property
    def rms(self) -> np.ndarray:
        return np.abs(self.analytic)

    @cached_property
    def times_ms(self) -> np.ndarray:
        return np.arange(len(self.analytic)) * 1000 / self.rate_hz

    @cached_property
    def plateau(self) -> float:
        """The rms while the sound is on, which must be for 2 % of the time or more."""
        return float(np.median(self.rms[self.rms >= np.percentile(self.rms, 99) / 2]))

    def within(self, start_ms: float, end_ms: float) -> np.ndarray:
        """The rms over a stretch."""
        return self.rms[self._slice(start_ms, end_ms)]

    def frequency_hz(self, start_ms: float, end_ms: float) -> np.ndarray:
        """The instantaneous frequency over a stretch."""
        analytic = self.analytic[self._slice(start_ms, end_ms)]
        return self.shift_hz + np.angle(analytic[1:] * analytic[:-1].conj()) * self.rate_hz / (2 * np.pi)

    def bursts(self) -> list[Span]:
        """Each stretch of sound, at half its amplitude."""
        return [span for span in self._above(self.plateau / 2) if span[1] - span[0] >= _SHORTEST_BURST_MS]

    def span_at(self, burst: Span, level_db: float) -> Span:
        """When a burst first reaches and last leaves a level, relative to the plateau."""
        spans = self._above(self.plateau * 10 ** (level_db / 20))
        spans = [span for span in spans if span[0] < burst[1] and span[1] > burst[0]]
        return (spans[0][0], spans[-1][1]) if spans else (sum(burst) / 2, sum(burst) / 2)

    def _above(self, threshold: float) -> list[Span]:
        excess = np.concatenate([[-1.0], self.rms - threshold, [-1.0]])
        before = np.flatnonzero(np.diff(excess > 0))
        places = before - 1 + excess[before] / (excess[before] - excess[before + 1])
        return [(start, end) for start, end in (places * 1000 / self.rate_hz).reshape(-1, 2).tolist()]

    def _slice(self, start_ms: float, end_ms: float) -> slice:
        return slice(*np.searchsorted(self.times_ms, [start_ms, end_ms]))


def envelope(samples: np.ndarray, rate_hz: float, low_hz: float, high_hz: float) -> Envelope:
    """The envelope of what lies in a band up to a quarter of the rate wide. Its middle half passes whole."""
    size = 1 << len(samples).bit_length()
    faded = (samples - np.mean(samples)) * _taper(len(samples), round(_EDGE_MS * rate_hz / 1000))
    low, high = round(low_hz * size / rate_hz), round(high_hz * size / rate_hz)
    band = np.fft.rfft(faded, size)[low:high] * _taper(high - low, (high - low) // 4)
    analytic = np.fft.ifft(band, size // _DECIMATION)[: len(samples) // _DECIMATION]
    return Envelope(analytic * np.sqrt(2) / _DECIMATION, rate_hz / _DECIMATION, low * rate_hz / size)


def _taper(size: int, edge: int) -> np.ndarray:
    from_end = np.minimum(np.arange(size), np.arange(size)[::-1])
    return np.sin(np.pi / 2 * np.minimum(from_end / edge, 1)) ** 2
