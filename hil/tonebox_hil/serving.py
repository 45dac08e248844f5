"""An emulated box on a port that other programs can open: a pseudo-terminal, or a loopback socket."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from tonebox_hil.emulator import Emulator

_TURN_MS = 4
_READ_BYTES = 256  # a turn. USB holds the host back when the box's 512 bytes fill up
_RAW_REPL = b"\x01"


class Port(Protocol):
    name: str

    def exchange(self, data: bytes) -> bytes:
        """Send what the box said, and take what has come for it, without waiting."""

    def vanish(self) -> None:
        """The box has restarted."""

    def close(self) -> None: ...


class PtyPort:
    """A device that only this user can open. Windows has none."""

    def __init__(self) -> None:
        import tty

        # The device end stays open too, or reading would fail between two programs.
        self._own_end, self._device = os.openpty()
        tty.setraw(self._device)
        os.set_blocking(self._own_end, False)
        self.name = os.ttyname(self._device)
        os.fchmod(self._device, 0o600)

    def exchange(self, data: bytes) -> bytes:
        with suppress(BlockingIOError):  # nobody reads
            os.write(self._own_end, data)
        with suppress(BlockingIOError):
            return os.read(self._own_end, _READ_BYTES)
        return b""

    def vanish(self) -> None:
        """A pseudo-terminal could not come back under the same name, so it stays."""

    def close(self) -> None:
        os.close(self._own_end)
        os.close(self._device)


class SocketPort:
    """For one program at a time. Any user, or web page, can reach a loopback port, and the emulator's raw
    REPL would run their code on this computer: so the byte that enters it is dropped."""

    def __init__(self, number: int = 0) -> None:
        self._server = socket.create_server(("127.0.0.1", number))
        self._server.setblocking(False)
        self._client: socket.socket | None = None
        self.name = f"socket://127.0.0.1:{self._server.getsockname()[1]}"

    def exchange(self, data: bytes) -> bytes:
        received = self._talk(data)
        with suppress(BlockingIOError, ConnectionError):
            caller, _ = self._server.accept()
            if self._client:
                caller.close()
            else:
                caller.setblocking(False)
                caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._client = caller
        return received.replace(_RAW_REPL, b"")

    def _talk(self, data: bytes) -> bytes:
        if self._client is None:
            return b""
        try:
            self._client.send(data)
            if received := self._client.recv(_READ_BYTES):
                return received
        except BlockingIOError:
            return b""
        except ConnectionError:
            pass
        self.vanish()
        return b""

    def vanish(self) -> None:
        if self._client:
            self._client.close()
        self._client = None

    def close(self) -> None:
        self.vanish()
        self._server.close()


def _carry(emulator: Emulator, port: Port) -> None:
    """Let a few milliseconds pass, and carry what was said each way."""
    cable, connection = emulator.cable, emulator.cable.connection
    emulator.advance(_TURN_MS, until=lambda: cable.received)
    if cable.connection != connection:
        port.vanish()
    data = bytes(cable.received)
    cable.received.clear()
    if received := port.exchange(data):
        cable.send_to_box(received)


@contextmanager
def serving(emulator: Emulator, port: Port) -> Iterator[str]:
    """Serve in real time, in a thread, while the block runs. Gives the port's name."""
    emulator.realtime, stop = True, threading.Event()

    def serve() -> None:
        while not stop.is_set():
            _carry(emulator, port)

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    try:
        yield port.name
    finally:
        stop.set()
        thread.join()
        port.close()
