"""The board's process: boot from the flash folder, as MicroPython does."""

import sys

import clock
import system
import usb
from wire import emit


def _run_main() -> None:
    try:
        __import__("main")
    except (Exception, KeyboardInterrupt) as error:
        print("Traceback (most recent call last):\n%r" % error)
        if not isinstance(error, KeyboardInterrupt):
            emit("T", clock.now_us, repr(error).encode())


def _sit_at_prompt() -> None:
    print('Type "help()" for more information.\n>>> ', end="")
    while True:
        try:
            usb.stdout.buffer.write(usb.stdin.read(1))
        except KeyboardInterrupt:
            print("\n>>> ", end="")


if not system.NATIVE:
    import math  # noqa: F401  # loaded before `sys` is replaced

    sys.dont_write_bytecode = True
sys.path[:] = [""]
system.install()
clock.spend(100_000)
if "main.py" in system.flash.os.listdir():
    _run_main()
_sit_at_prompt()
