"""What a stored screening showed, by the same rules that ran it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tonebox.screening.protocols import protocol_of
from tonebox_shared.screening import EAR_ORDER, PASS, REFER, Screening

if TYPE_CHECKING:
    from tonebox.records import Record

SCREENING, LISTENING_CHECK = "screening", "listening-check"
RESCREEN = {"do": "rescreen"}
LIMITS = (
    "Screening is by air conduction only. It finds no threshold and no cause, and a pass does not rule out a "
    "slight loss or one at other frequencies."
)


def judged(record: Record) -> Screening:
    """The rules, told every answer of a screening or a listening check."""
    screening = Screening(protocol_of(record.settings), 0, record.kind == LISTENING_CHECK)
    for trial in record.trials:
        if trial.status == "action":
            screening.rescreen()
        elif trial.status == "answered":
            screening.tell(trial.stimulus["role"], **trial.answer)
    return screening


def reason(screening: Screening) -> str:
    """Why the person did not pass; empty if they did."""
    missed, result = missed_text(screening.missed()), screening.result()
    if result == PASS:
        return ""
    if not screening.finished():
        return "Not finished" + (f"; missed {missed} before the rescreen" if missed else "")
    if result != REFER:
        return "Pressed the button when no tone played"
    last = screening.sweeps[-1]
    if last.guessing():
        return f"Missed {missed}; the rescreen had too many stray presses to count"
    return f"Missed {missed}" + ("" if last.understood else "; answered no practice tone either")


def missed_text(missed: Sequence[Sequence[Any]]) -> str:
    """Such as "right 2, 4 kHz and left 4 kHz"."""
    by_ear = {ear: [f"{hz / 1000:g}" for side, hz in missed if side == ear] for ear in EAR_ORDER}
    return " and ".join(f"{ear} {', '.join(khz)} kHz" for ear, khz in by_ear.items() if khz)


def check_text(check: dict[str, Any] | None) -> str:
    if not check:
        return "not done"
    if check["passed"]:
        return f"passed at {check['level_db_hl']} dB HL"
    cause = f"missed {missed_text(check['missed'])}" if check["missed"] else "too many stray presses"
    return f"failed at {check['level_db_hl']} dB HL: {cause}"


def room_in_doubt(record: Record) -> bool:
    return not (record.settings.get("listening_check") or {}).get("passed")
