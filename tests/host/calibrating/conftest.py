from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tonebox.box import Box
from tonebox_hil.emulator import Emulator
from tonebox_hil.technician import Technician
from tonebox_shared.presentation import EARS


@pytest.fixture
def bench():
    """Makes an emulator, its box and a technician. Keywords other than the meter's are the emulator's."""
    with ExitStack() as stack:

        def make(weighting="Z", room_db_spl=45, **options):
            emulator = stack.enter_context(Emulator(seed=1, **options))
            technician = Technician(emulator, weighting, room_db_spl, seed=1)
            box = stack.enter_context(Box(emulator.url))

            def error_db():
                return max(
                    abs(box.calibration.full_scale_at(ear, hz) - emulator.earphone.response_db_spl(ear, hz))
                    for ear in EARS
                    for hz in box.calibration.frequencies_hz
                )

            return SimpleNamespace(emulator=emulator, technician=technician, box=box, error_db=error_db)

        yield make
