"""The USB cable between a host and the emulated box, with what can go wrong on it."""

from collections.abc import Callable
from random import Random

Filter = Callable[[bytes], bytes]


class Cable:
    def __init__(self) -> None:
        self.plugged = True
        self.host_reads = True  # False stalls the box's output, as a suspended host does
        self.connection = 0  # changes whenever the port vanishes
        self.to_box: Filter = bytes
        self.to_host: Filter = bytes
        self.received = bytearray()  # by the host
        self._sent = bytearray()

    def unplug(self) -> None:
        """The box keeps its power; `Emulator.restart` takes that away."""
        self.plugged = False
        self.drop()

    def plug(self) -> None:
        self.plugged = True

    def drop(self) -> None:
        self.connection += 1
        self.received.clear()
        self._sent.clear()

    def send_to_box(self, data: bytes) -> None:
        self._sent += self.to_box(data)

    def take_for_box(self) -> bytes:
        data, self._sent = bytes(self._sent), bytearray()
        return data

    def send_to_host(self, data: bytes) -> None:
        if self.plugged:
            self.received += self.to_host(data)


def line_noise(rate: float, seed: int) -> Filter:
    """A filter that loses, doubles, cuts short or garbles this share of what is sent, or adds chatter."""
    rng = Random(seed)

    def spoil(data: bytes) -> bytes:
        if rng.random() >= rate:
            return data
        place = rng.randrange(len(data))
        garbled = data[:place] + bytes([rng.randrange(4, 256)]) + data[place + 1 :]  # 3 would be Ctrl-C
        return rng.choice([b"", data + data, data[:place], garbled, b"MPY: soft reboot\r\n>>> " + data])

    return spoil
