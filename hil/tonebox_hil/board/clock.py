"""Virtual time. It passes only while the firmware waits, or uses hardware that takes time."""

from wire import CONFIG, emit, receive

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_TICKS = 1 << 30
# Both counters wrap a few seconds after boot, so that every run crosses a wrap.
_US_AT_BOOT = _TICKS - 3_000_000 - CONFIG["now_us"]
_MS_AT_BOOT = _TICKS - 5_000 - CONFIG["now_us"] // 1000

now_us: int = CONFIG["now_us"]
watchdog_us: "int | None" = None
before_sync: "list[Callable[[], None]]" = []
on_order: "list[Callable[[dict[str, Any]], None]]" = []
_alarms: "list[tuple[int, Callable[[], None]]]" = []
_until_us = _next_stop_us = now_us


def spend(duration_us: int, wake: "Callable[[], Any] | None" = None) -> None:
    """Let time pass, or less of it if `wake` turns true."""
    global now_us, _next_stop_us
    target_us = now_us + duration_us
    while target_us >= _next_stop_us:
        now_us = max(now_us, _next_stop_us)
        if _alarms and _alarms[0][0] <= now_us:
            _alarms.pop(0)[1]()
        elif now_us >= _until_us:
            target_us += _sync()
        _next_stop_us = min(_until_us, _alarms[0][0]) if _alarms else _until_us
        if wake and wake():
            return
    now_us = target_us


def alarm(at_us: int, action: "Callable[[], None]") -> None:
    _alarms.append((at_us, action))
    _alarms.sort(key=lambda entry: entry[0])


def hand_over() -> None:
    """Let the emulator have its turn early."""
    global _until_us, _next_stop_us
    _until_us = _next_stop_us = now_us


def halt(reason: str) -> None:
    """Lose power or reset. The emulator ends this process, so no `finally` of the firmware runs."""
    _report("X", reason.encode())
    while True:
        receive()


def _report(kind: str, payload: bytes) -> None:
    for action in before_sync:
        action()
    emit(kind, now_us, payload)


def _sync() -> int:
    global _until_us
    if watchdog_us is not None and now_us > watchdog_us:
        halt("watchdog")
    _report("S", b"")
    order = receive()
    _until_us = order["until_us"]
    for action in on_order:
        action(order)
    return order.get("stall_us", 0)


class time:
    """The `time` module."""

    @staticmethod
    def ticks_us() -> int:
        return (now_us + _US_AT_BOOT) % _TICKS

    @staticmethod
    def ticks_ms() -> int:
        return (now_us // 1000 + _MS_AT_BOOT) % _TICKS

    @staticmethod
    def ticks_add(ticks: int, delta: int) -> int:
        if not -_TICKS // 2 < delta < _TICKS // 2:
            raise OverflowError("ticks interval overflow")
        return (ticks + delta) % _TICKS

    @staticmethod
    def ticks_diff(later: int, earlier: int) -> int:
        return (later - earlier + _TICKS // 2) % _TICKS - _TICKS // 2

    @staticmethod
    def sleep_ms(duration_ms: int) -> None:
        spend(duration_ms * 1000)
