"""Checks the settings of a test, draws its sentences, and tries each one against the box's limits."""

from dataclasses import asdict
from pathlib import Path
from random import Random

import numpy as np

from tonebox.kinds import Settings
from tonebox.speech.material import Material, power_spectrum
from tonebox.speech.mixing import LEAD_S, TAIL_S, Mixture, rms
from tonebox.speech.procedure import Item, Procedure, tracks_of
from tonebox.speech.recordings import read_recording
from tonebox.speech.scores import RESERVED_COLUMNS
from tonebox.tables import column_name
from tonebox_shared.calibration import Calibration
from tonebox_shared.checks import number, one_of, whole
from tonebox_shared.clips import RATES_HZ
from tonebox_shared.errors import InputError
from tonebox_shared.presentation import EARS

DEFAULTS: Settings = {
    "material": None,  # a folder
    "noise": None,  # a WAV file; without it, noise shaped to the speech
    "scoring": None,
    "lists": [],
    "rule": "adaptive",
    "sentences": 20,  # in each track
    "snr_db": 8,
    "min_snr_db": -20,
    "max_snr_db": 30,
    "level_db_spl": 65,
    "keep_levels": False,  # the differences in level between recordings
    "ear": "both",
    "rate_hz": 16_000,
    "condition": {},  # labels, which become the factors of an analysis
}


def procedure_of(settings: Settings) -> Procedure:
    rules = {name: settings[name] for name in ("rule", "snr_db", "min_snr_db", "max_snr_db", "seed")}
    return Procedure([Item(**item) for item in settings["items"]], **rules)


def prepared(given: Settings, calibration: Calibration | None) -> Settings:
    """`given` holds "seed" and "clip_capacity" (in samples), and any of DEFAULTS."""
    if unknown := set(given) - {*DEFAULTS, "seed", "clip_capacity"}:
        raise InputError(f"a speech test has no setting {min(unknown)}: use {', '.join(DEFAULTS)}")
    if calibration is None:
        raise InputError("the box is not calibrated, so it cannot play speech: run `tonebox calibrate`")
    settings = DEFAULTS | given
    if not settings["material"]:
        raise InputError("name the folder of the speech material")
    if settings["rule"] == "fixed" and "snr_db" not in given:
        raise InputError("the fixed rule needs its SNR")
    one_of("ear", settings["ear"], (*EARS, "both"))
    settings["rate_hz"] = int(one_of("sample rate", str(settings["rate_hz"]), tuple(map(str, RATES_HZ))))
    number("speech level", settings["level_db_spl"], 20, 85, "dB SPL")
    count = whole("number of sentences", settings["sentences"], 1, 200) * len(tracks_of(settings["rule"]))
    material = Material(Path(str(settings["material"])).expanduser().resolve(), settings["scoring"])
    lists = [str(name) for name in np.atleast_1d(settings["lists"])]
    items = material.choose(count, lists, Random(settings["seed"]))
    settings |= {
        "material": str(material.folder),
        "scoring": material.scoring,
        "lists": lists,
        "condition": _labels(settings["condition"]),
        "items": [asdict(item) | {"files": list(item.files)} for item in items],
    }
    procedure_of(settings)
    settings |= _measure(material, items, settings)
    if settings["noise"]:
        noise = Path(str(settings["noise"])).expanduser().resolve()
        settings |= {"noise": str(noise), "noise_checksum": read_recording(noise).checksum}
    else:
        settings["noise"] = None
    _try_each(settings, calibration)
    return settings


def _labels(condition: object) -> dict[str, str]:
    if not isinstance(condition, dict):
        raise InputError("a condition is a set of labels, such as algorithm=A")
    labels = {column_name(str(name)): str(level).strip() for name, level in condition.items()}
    for name, level in labels.items():
        if not name.isidentifier() or name in RESERVED_COLUMNS or not 0 < len(level) <= 60:
            raise InputError(
                f"{name}={level} cannot label a condition: give a level of 1 to 60 characters, and a "
                f"name that starts with a letter and is none of {', '.join(RESERVED_COLUMNS)}"
            )
    return labels


def _measure(material: Material, items: list[Item], settings: Settings) -> Settings:
    """Over the whole material, so that every list has the same noise and the same scale."""
    used = {name for item in items for name in item.files}
    pool = set(material.pool(settings["lists"]))
    checksums, spectrum, powers = {}, np.zeros(1), []
    for item in material.items:
        recording = material.recording(item)
        if item in pool:  # so that the luck of the draw does not decide
            _check_length(item.files[0], recording.duration_s, settings)
        if item.files[0] in used:
            checksums[item.files[0]] = recording.checksum
        spectrum = spectrum + power_spectrum(recording)
        if settings["keep_levels"]:
            powers.append(rms(recording.in_band(settings["rate_hz"])) ** 2)
    return {
        "checksums": checksums,
        "material_rms": float(np.sqrt(np.mean(powers))) if powers else None,
        "noise_spectrum_db": np.round(10 * np.log10(spectrum / len(material.items) + 1e-12), 1).tolist(),
    }


def _check_length(name: str, speech_s: float, settings: Settings) -> None:
    longest_s = settings["clip_capacity"] / settings["rate_hz"] - LEAD_S - TAIL_S
    if speech_s > longest_s + 1e-9:
        remedy = "shorten it, or use a rate of 16000" if settings["rate_hz"] > min(RATES_HZ) else "shorten it"
        raise InputError(
            f"{name} lasts {speech_s:.2f} s, and this box has room for {longest_s:.2f} s of speech at "
            f"{settings['rate_hz']} Hz: {remedy}"
        )


def _try_each(settings: Settings, calibration: Calibration) -> None:
    """Peaks and levels are convex in the gain of the noise, so the ends of the SNR range are the worst."""
    ends = ["snr_db"] if settings["rule"] == "fixed" else ["min_snr_db", "max_snr_db"]
    for position, item in enumerate(settings["items"]):
        mixture, name = Mixture(settings, position), " + ".join(item["files"])
        _check_length(name, len(mixture.speech) / settings["rate_hz"] - LEAD_S - TAIL_S, settings)
        for end in ends:
            clip = mixture.clip(settings[end], calibration)
            try:
                clip.check(calibration)
            except InputError as error:
                raise InputError(
                    f"{name} cannot be played at {settings[end]:g} dB SNR ({error}): lower the level of the "
                    "speech, or raise the lowest SNR"
                ) from None
