"""The format of the results that a box keeps. A change needs a new FORMAT, and a new fixture in the tests.

The log has one sealed line of JSON for each test. Each names a sealed file beside it, which holds the
firmware version and calibration that it was made with. Trials are packed, so that a Pico holds thousands.
"""

from struct import pack

from tonebox_shared.screening import EAR_ORDER, PRACTICE_DB_HL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tonebox_shared.presentation import Response
    from tonebox_shared.screening import Protocol, Tone

FORMAT = 1
FOLDER = "results"
LOG = "log"
TORN_MARK = b"~"  # ends a line that a power cut left unfinished

SCREENING_TRIAL = "<BBB"  # which tone; stray presses; the reaction in REACTION_STEP_MS, or 0 for none
ROLES = ("tone", "catch") + ("practice",) * len(PRACTICE_DB_HL)  # bits 4 and 5 of "which tone"
REACTION_STEP_MS = 10
PITCH_TRIAL = "<IhH"  # the tone in 0.1 Hz; its level in 0.1 dB; the guess in Hz


def screening_trial(protocol: "Protocol", tone: "Tone", response: "Response") -> bytes:
    role = ROLES.index(tone.role)
    if tone.role == "practice":
        role += PRACTICE_DB_HL.index(tone.level_db_hl)
    which = tone.rescreen << 7 | EAR_ORDER.index(tone.ear) << 6 | role << 4
    which |= protocol.frequencies_hz.index(tone.frequency_hz)
    reaction = round((response.reaction_ms or 0) / REACTION_STEP_MS)
    return pack(SCREENING_TRIAL, which, min(255, response.stray_presses), reaction)


def pitch_trial(tone: "dict[str, Any]", scale: str, heard_hz: int) -> bytes:
    return pack(PITCH_TRIAL, round(10 * tone["frequency_hz"]), round(10 * tone[scale]), heard_hz)
