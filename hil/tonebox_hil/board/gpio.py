"""`machine.Pin`. The emulator closes contacts to ground."""

import clock
from wire import CONFIG, emit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_grounded = set(CONFIG["grounded"])
_pulled_up: "set[int]" = set()
_driven: "dict[int, int]" = {}
_handlers: "dict[int, tuple[Callable[[Pin], None], int, Pin]]" = {}


class Pin:
    IN, OUT, PULL_UP, IRQ_FALLING, IRQ_RISING = 0, 1, 1, 4, 8

    def __init__(self, number: int, mode: int = -1, pull: int = -1, *, value: int = 0) -> None:
        if not 0 <= number < 30:
            raise ValueError("invalid pin")
        self.number = number
        if pull == Pin.PULL_UP:
            _pulled_up.add(number)
        if mode == Pin.OUT:
            self.value(value)

    def value(self, level: "int | None" = None) -> "int | None":
        number = self.number
        if level is None:
            return _driven.get(number, int(number in _pulled_up and number not in _grounded))
        _driven[number] = int(bool(level))
        emit("P", clock.now_us, bytes((number, _driven[number])))
        return None

    def irq(self, handler: "Callable[[Pin], None]", trigger: int = 12, *, hard: bool = False) -> None:
        _handlers[self.number] = handler, trigger, self


def _contact(number: int, closed: bool) -> None:
    if closed == (number in _grounded):
        return
    (_grounded.add if closed else _grounded.remove)(number)
    if number in _handlers:
        handler, trigger, pin = _handlers[number]
        if trigger & (Pin.IRQ_FALLING if closed else Pin.IRQ_RISING):
            handler(pin)


def _schedule(at_us: int, number: int, closed: bool) -> None:
    clock.alarm(at_us, lambda: _contact(number, closed))


def _take(order: "dict[str, Any]") -> None:
    for contact in order.get("contacts", ()):
        _schedule(*contact)


clock.on_order.append(_take)
