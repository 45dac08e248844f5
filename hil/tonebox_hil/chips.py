"""The boards that can be emulated."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Chip:
    """The times are estimates. The RP2040's audio load was measured in a chip emulator."""

    machine: str
    clock_ppm: int  # of the 48 kHz clock
    heap_bytes: int
    flash_bytes: int  # of the file system
    audio_load_percent: int
    call_us: int  # one read or write of a stream from Python


CHIPS = {
    "pico2": Chip("Emulated Raspberry Pi Pico2 with RP2350", 0, 480_000, 3072 * 1024, 30, 12),
    "pico": Chip("Emulated Raspberry Pi Pico with RP2040", 64, 225_000, 1408 * 1024, 53, 30),
}
