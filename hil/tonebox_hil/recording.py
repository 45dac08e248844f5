"""What left the emulated I2S bus."""

import wave
from pathlib import Path

import numpy as np

from tonebox_hil.bus import IDLE, RATE_HZ


class Recording:
    """A tap that keeps every frame."""

    def __init__(self, start_us: int) -> None:
        self.start_us = start_us
        self._chunks = [np.empty((0, 2), "<i4")]

    def __call__(self, start_us: int, frames: np.ndarray) -> None:
        self._chunks.append(frames)

    def frames(self) -> np.ndarray:
        """int32, indexed [frame, left or right]."""
        return np.concatenate(self._chunks)

    def sound(self) -> np.ndarray:
        """The frames without the idle ones before and after."""
        frames = self.frames()
        playing = np.flatnonzero((frames != IDLE).any(axis=1))
        return frames[playing[0] : playing[-1] + 1] if len(playing) else frames[:0]

    def write_wav(self, path: Path) -> None:
        """Write `sound()` as 32-bit stereo."""
        with path.open("wb") as file, wave.open(file, "wb") as output:
            output.setparams((2, 4, RATE_HZ, 0, "NONE", ""))
            output.writeframes(self.sound().tobytes())
