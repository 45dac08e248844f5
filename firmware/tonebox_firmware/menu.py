"""What the box does with no host."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Generator  # noqa: UP035

    from tonebox_firmware.box import Box


def run(box: "Box") -> "Generator[None, None, None]":
    box.display.show(("tonebox", "", "Connect a", "computer"))
    while True:
        yield from box.next_key()
