"""The main loop."""

from machine import WDT
from micropython import const, kbd_intr

from tonebox_firmware import menu
from tonebox_firmware.box import Box
from tonebox_firmware.dac import Dac
from tonebox_firmware.link import CTRL_C
from tonebox_firmware.session import Session
from tonebox_firmware.upload import Upload

_IDLE_MS = const(3)
_WATCHDOG_MS = const(5000)  # outlasts the slowest flash write; a stalled DAC plays zeros meanwhile


def run(upload: Upload) -> None:
    """Run until Ctrl-C or a fault, and leave the box muted. The watchdog then restarts it."""
    dac = Dac()
    try:
        _serve(Box(dac, upload))
    finally:
        dac.stop()
        kbd_intr(CTRL_C)


def _serve(box: Box) -> None:
    session, watchdog, program = Session(box), WDT(timeout=_WATCHDOG_MS), None
    try:
        while True:
            watchdog.feed()
            box.service()
            if session.hosted:
                program = None
            else:
                program = program or menu.run(box)
                next(program)
            session.service(_IDLE_MS)
    finally:
        box.cancel()
