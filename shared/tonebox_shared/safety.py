"""The level rules of the box. Every sound passes through `plan`, whoever asked for it."""

from tonebox_shared import levels
from tonebox_shared.clips import REFERENCE_HZ
from tonebox_shared.errors import InputError
from tonebox_shared.presentation import EARS, HARMONICS, HIGHEST_HZ, MASKER_LEAD_MS, other_ear

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tonebox_shared.calibration import Calibration
    from tonebox_shared.clips import ClipLevels
    from tonebox_shared.presentation import Presentation

_ROUNDING_DB = 0.004  # levels are played to 0.01 dB
_MOST_A_WEIGHTING_DB = 1.3


class Part:
    """What one ear gets, within the rules."""

    def __init__(self, ear: str, signal: str, start_ms: int, duration_ms: int) -> None:
        self.ear = ear
        self.signal = signal
        self.start_ms = start_ms
        self.duration_ms = duration_ms
        self.level_dbfs = 0.0
        self.headroom_db: float = levels.headroom_db(signal)
        self.dose = 0.0


def plan(
    presentation: "Presentation",
    calibration: "Calibration | None",
    clip: "ClipLevels | None" = None,
    unlocked: bool = False,
) -> "list[Part]":
    """The parts of a presentation, the signal first and any masker last. It refuses, and never alters."""
    signal, frequency_hz = presentation.signal, presentation.frequency_hz
    duration_ms, masker_db_spl = presentation.duration_ms, presentation.masker_db_spl
    if signal == "harmonic" and frequency_hz * HARMONICS > HIGHEST_HZ:
        raise InputError("a harmonic tone goes up to %d Hz" % (HIGHEST_HZ // HARMONICS))
    if signal != "clip":
        clip = None
    elif clip is None or clip.duration_ms() < 2 * presentation.ramp_ms:
        raise InputError("upload a sound that is longer than its ramps first")
    else:
        duration_ms, frequency_hz = clip.duration_ms(), REFERENCE_HZ

    lead_ms = 0 if masker_db_spl is None else MASKER_LEAD_MS
    parts = [Part(ear, signal, lead_ms, duration_ms) for ear in presentation.ears()]
    if signal != "silence":
        for part in parts:
            part.level_dbfs = _level_dbfs(presentation, part.ear, frequency_hz, calibration, clip, unlocked)
            _check(part, frequency_hz, calibration, clip)
    if masker_db_spl is not None:
        masker = Part(other_ear(presentation.ear), "noise", 0, duration_ms + 2 * lead_ms)
        masker.level_dbfs = masker_db_spl - _full_scale_db_spl(calibration, masker.ear, frequency_hz)
        _check(masker, frequency_hz, calibration, None)
        parts.append(masker)
    return parts


def _full_scale_db_spl(calibration: "Calibration | None", ear: str, frequency_hz: float) -> float:
    if calibration is None:
        raise InputError("the box is not calibrated, so it plays nothing in dB SPL: run `tonebox calibrate`")
    return calibration.full_scale_at(ear, frequency_hz)


def _level_dbfs(
    presentation: "Presentation",
    ear: str,
    frequency_hz: float,
    calibration: "Calibration | None",
    clip: "ClipLevels | None",
    unlocked: bool,
) -> float:
    if presentation.level_dbfs is None:
        return (presentation.level_db_spl or 0) - _full_scale_db_spl(calibration, ear, frequency_hz)
    loudest_dbfs = presentation.level_dbfs + (clip.surge_db() if clip else 0)
    if loudest_dbfs > levels.UNLOCKED_LIMIT_DBFS:
        raise InputError("a level in dBFS goes up to %d dBFS" % levels.UNLOCKED_LIMIT_DBFS)
    if not unlocked and loudest_dbfs > levels.OPEN_LIMIT_DBFS - 0.01:
        raise InputError("%d dBFS and above need a key press on the box first" % levels.OPEN_LIMIT_DBFS)
    return presentation.level_dbfs


def _check(
    part: Part, frequency_hz: float, calibration: "Calibration | None", clip: "ClipLevels | None"
) -> None:
    if clip:
        part.headroom_db = clip.headroom_db()
    if calibration is not None:
        known_hz = calibration.frequencies_hz
        if clip or part.signal == "harmonic" or not known_hz[0] <= frequency_hz <= known_hz[-1]:
            # Its spectrum is wide or unknown, so suppose that it all lies where the earphone is loudest.
            level_db_spl = part.level_dbfs + max(calibration.full_scale_db_spl[part.ear])
            level_dba = level_db_spl + _MOST_A_WEIGHTING_DB
        else:
            level_db_spl = part.level_dbfs + calibration.full_scale_at(part.ear, frequency_hz)
            level_dba = level_db_spl + levels.a_weighting_db(frequency_hz)
        loudest_db_spl = level_db_spl + (clip.surge_db() if clip else 0)
        if loudest_db_spl > calibration.ceiling_db_spl + _ROUNDING_DB:
            raise InputError(
                "%g dB SPL is above this box's ceiling of %g dB SPL"
                % (round(loudest_db_spl, 2), calibration.ceiling_db_spl)
            )
        part.dose = levels.noise_dose(level_dba, part.duration_ms)
    excess_db = part.level_dbfs + part.headroom_db
    if excess_db > _ROUNDING_DB:
        raise InputError("this level would clip in the %s ear: go %.2f dB lower" % (part.ear, excess_db))


class Dose:
    """The noise dose of one test, in each ear."""

    def __init__(self, so_far: float = 0.0) -> None:
        self._by_ear = {ear: so_far for ear in EARS}  # noqa: C420

    def add(self, parts: "list[Part]") -> None:
        """Count a sound before it plays, or refuse it."""
        if any(self._by_ear[part.ear] + part.dose > levels.DOSE_LIMIT for part in parts):
            raise InputError("this sound would pass half the daily noise dose: end the test for today")
        for part in parts:
            self._by_ear[part.ear] += part.dose

    def highest(self) -> float:
        return max(self._by_ear.values())
