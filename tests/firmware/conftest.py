import pytest

from tonebox_shared.presentation import Presentation


@pytest.fixture
def play(emulator, box):
    """The frames of one sound, as they left the bus."""

    def play(**fields):
        with emulator.record() as recording:
            box.present(Presentation(**fields))
        return recording.sound()

    return play
