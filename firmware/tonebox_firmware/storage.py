"""Small checksummed files on the flash. Write only inside `Box.flash_write`."""

import json
import os

from tonebox_shared.errors import InputError
from tonebox_shared.protocol import seal, to_json, unseal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def save(name: str, value: "Any") -> None:
    """A power cut leaves the old file or the new one."""
    with open(name + ".new", "wb") as file:
        file.write(seal(to_json(value)))
    os.rename(name + ".new", name)


def load(name: str) -> "Any":
    """What was saved, or None if nothing was."""
    if name not in os.listdir():
        return None
    with open(name, "rb") as file:
        payload = unseal(file.read())
    if payload is None:
        raise InputError("the box's %s file is damaged" % name)
    return json.loads(payload)
