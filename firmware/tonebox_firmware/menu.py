"""What the box does with no host."""

from tonebox_firmware import dialogs
from tonebox_firmware.pitch_program import PitchProgram
from tonebox_firmware.screening_program import ScreeningProgram
from tonebox_shared.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Generator  # noqa: UP035

    from tonebox_firmware.box import Box


def run(box: "Box") -> "Generator[None, None, None]":
    screening, pitch = ScreeningProgram(box), PitchProgram(box)
    while True:
        key = yield from dialogs.choose(box, ["tonebox", ""], ["Screening", "Pitch game"], stop="")
        try:
            yield from (screening.run() if key == 1 else pitch.run())
        except InputError as error:
            yield from dialogs.explain(box, str(error))
