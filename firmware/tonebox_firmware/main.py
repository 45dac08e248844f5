"""Installed as /main.py, which MicroPython runs at boot."""

import os

# The name is protocol.MAINTENANCE_FILE, which cannot be imported while the firmware is half installed.
if "maintenance" not in os.listdir():
    from tonebox_firmware.upload import Upload

    upload = Upload()  # its large buffer needs the heap in one piece, so it comes before the other imports

    from tonebox_firmware.loop import run

    run(upload)
