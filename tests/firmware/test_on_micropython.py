import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tonebox.box import Box
from tonebox_hil import board_process
from tonebox_hil.emulator import Emulator
from tonebox_hil.nurse import Nurse, Patient
from tonebox_shared.presentation import Presentation

SOUNDS = [
    Presentation(level_db_spl=105, frequency_hz=7999.9),
    Presentation(ear="both", level_db_spl=-10, frequency_hz=125),
    Presentation("warble", "left", 3000, 70, duration_ms=400),
    Presentation("pulsed", "right", 500, 60, masker_db_spl=103, ramp_ms=50),
    Presentation("harmonic", "both", 220.5, level_dbfs=-45, duration_ms=200),
    Presentation("clip", "both", level_db_spl=65),
    Presentation(level_db_spl=50, delay_ms=3000, duration_ms=200),  # the tick counters have wrapped
]


def samples_of_every_sound(**options):
    sounds = []
    with Emulator(seed=1, **options) as emulator, Box(emulator.url) as box:
        box.upload(np.random.default_rng(1).integers(-32768, 32768, 4000, dtype="int16"), 16_000)
        for presentation in SOUNDS:
            with emulator.record() as recording:
                assert box.present(presentation).outcome == "unanswered"
            sounds.append(recording.sound())
        assert emulator.hazards == []
    return sounds


@pytest.mark.parametrize("chip", ["pico", "pico2"])
def test_micropython_gives_the_same_samples(micropython, chip):
    expected = samples_of_every_sound()
    for ours, theirs in zip(
        expected, samples_of_every_sound(micropython=micropython, chip=chip), strict=True
    ):
        assert np.abs(ours).max() > 500
        assert np.array_equal(ours, theirs)


# The fake board allocates, so here the player feeds a DAC that only counts.
LOCKED_HEAP = """
import sys, micropython
sys.path[:0] = %r
class machine: I2S = Pin = None
class os:
    class uname: machine = "RP2040"
sys.modules.update(machine=machine, os=os)
from tonebox_firmware.player import Player
from tonebox_firmware.upload import Upload
from tonebox_shared.presentation import Presentation
from tonebox_shared.safety import plan

class Dac:
    def __init__(self):
        self.next_byte_us = self.written = self.ran_dry = 0
    def write(self, block, start, count):
        count = min(count, 1001)
        self.written += count
        return count

def feed(player):
    micropython.heap_lock()
    turn = 0
    while turn < 400:
        player.feed()
        if turn == 300:
            player.cut()
        turn += 1
    micropython.heap_unlock()

upload, dac = Upload(), Dac()
upload.open(28800, 16000)
for at in range(0, 28800, 288):
    upload.add(at, b"abcd" * 72)
for signal in ("tone", "pulsed", "warble", "noise", "harmonic", "clip"):
    presentation = Presentation(signal, "both", 1500, level_dbfs=-50)
    player = Player(dac, upload)
    player.play(presentation, plan(presentation, None, upload.clip()))
    feed(player)
print(dac.written)
"""


def test_the_sample_path_allocates_nothing(micropython):
    root = Path(__file__).parents[2]
    script = LOCKED_HEAP % [str(root / "shared"), str(root / "firmware")]
    result = subprocess.run([micropython, "-c", script], capture_output=True, text=True)
    print(result.stderr, file=sys.stderr)
    assert int(result.stdout) > 6 * 500 * 384


RING_ON_THE_HEAP = """
import gc
_Driver = I2S
class I2S(_Driver):
    def __init__(self, bus, **options):
        self._ring = bytearray(options["ibuf"])
        super().__init__(bus, **options)
    def deinit(self):
        super().deinit()
        self._ring = None
        gc.collect()
"""


def test_the_drivers_ring_still_fits_a_picos_heap_after_flash_writes(micropython, tmp_path, monkeypatch):
    """On rp2 the driver takes its ring from the heap at each start, and frees it at each deinit."""
    board = shutil.copytree(board_process._ENTRY.parent, tmp_path / "board")
    with (board / "i2s.py").open("a") as driver:
        driver.write(RING_ON_THE_HEAP)
    monkeypatch.setattr(board_process, "_ENTRY", board / "power_on.py")
    with Emulator(chip="pico", micropython=micropython, seed=1) as emulator:
        nurse = Nurse(emulator, seed=1)
        nurse.begin()
        for number in "123":
            assert nurse.screen(number, Patient(emulator, seed=1)) == "pass"
        assert (emulator.hazards, emulator.restarts) == ([], [])
