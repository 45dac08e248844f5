"""A test at the console: the runner, and what the pages show of it."""

from typing import Any, Self

from tonebox.box import Box
from tonebox.console.station import State
from tonebox.kinds import Settings
from tonebox.records import Records, Trial
from tonebox.runner import Run
from tonebox.screening import current_check
from tonebox_shared.errors import InputError

_LATEST_ANSWERS = 5
_UNITS = {"frequency_hz": "Hz", "level_db_spl": "dB SPL", "level_db_hl": "dB HL", "snr_db": "dB SNR"}


class Testing:
    """It begins paused, so that the operator can read out the instructions."""

    name = "test"

    def __init__(self, run: Run, screening_next: tuple[Settings, str | None] | None = None) -> None:
        self.done = False
        self._screening_next = screening_next
        self._take_up(run)

    @classmethod
    def begin(cls, box: Box, records: Records, kind: str, settings: Settings, person: str | None) -> Self:
        if kind == "screening":
            wanted = settings.pop("check", None)  # without it, a listening check comes when one is due
            check = current_check(records, box, settings)
            if wanted or (wanted is None and check is None):
                return cls(Run.begin(box, records, "listening-check", settings), (settings, person))
            settings["listening_check"] = check
        return cls(Run.begin(box, records, kind, settings, person))

    def _take_up(self, run: Run, news: str = "") -> None:
        self.run, self._news = run, news
        self._record, self._seen = run.record(), ""
        self._actions = 0
        self._started = bool(self._record.trials)

    @property
    def box_lost(self) -> bool:
        return self.run.box_lost

    def step(self) -> None:
        run = self.run
        run.step()
        self._started = self._started or run.state == "running"
        if run.state == "finished" and self._screening_next:
            self._go_on_to_screening(*self._screening_next)
        elif run.state in ("finished", "stopped"):
            self.done = True

    def _go_on_to_screening(self, settings: Settings, person: str | None) -> None:
        check, self._screening_next = self.run, None
        check.close()
        news = " ".join(check.kind.summary(check.record())["warnings"]) or "The listening check passed."
        settings["listening_check"] = current_check(check.records, check.box, settings)
        self._take_up(Run.begin(check.box, check.records, "screening", settings, person), news)

    def silence(self, reason: str) -> None:
        self.run.pause(reason)

    def close(self) -> None:
        self.run.close()

    def answer(self, text: str, tone: Any) -> None:
        """`tone` is the one that the page was showing, so that a late or double click is never misfiled."""
        if not self.run.pending or self.run.pending.tone != tone:
            raise InputError("that tone has been answered already")
        self.run.answer(text)

    def act(self, action: dict[str, Any]) -> None:
        self.run.act(action)
        self._actions += 1

    def state(self) -> State:
        run, pending = self.run, self.run.pending
        revision = f"{run.answers}.{self._actions}"
        if revision != self._seen:
            self._record, self._seen = run.record(), revision
        record, running = self._record, run.state == "running"
        manual = run.settings.get("procedure") == "manual"
        choosing = running and not pending and bool(manual or run.kind.go_on) and run.needs_operator()
        details = record.person_details
        return {
            "id": record.id,
            "kind": record.kind,
            "person": record.person,
            "name": details.name if details else "",
            "state": run.state,
            "done": self.done,
            "started": self._started or running,
            "notice": run.notice or ("" if self._started or running else self._news),
            "instructions": run.kind.instructions,
            "answers": run.answers,
            "revision": revision,
            "tones_left": run.tones_left(),
            "seconds_left": round(run.seconds_left()),
            "latest": [_described(trial) for trial in record.answered[-_LATEST_ANSWERS:][::-1]],
            "tone": pending.tone if pending and running else None,
            "stage": "choosing" if choosing else pending.stage if pending and running else None,
            "prompt": run.kind.prompt(run.stimulus())
            if running and (pending or choosing) and not manual
            else "",
            "go_on": (choosing and run.kind.go_on) or None,
            "manual": {key: run.settings[key] for key in ("frequencies_hz", "max_level_db_hl")}
            if manual
            else None,
        }


def _described(trial: Trial) -> dict[str, str]:
    stimulus, answer = trial.stimulus, trial.answer
    parts = [f"{stimulus[key]:.5g} {unit}" for key, unit in _UNITS.items() if stimulus.get(key) is not None]
    if "ear" in stimulus:
        parts.insert(0, stimulus["ear"].capitalize())
    if stimulus.get("masker_db_hl") is not None:
        parts.append("masked")
    if "level_db_hl" in stimulus:
        if stimulus["level_db_hl"] is None:
            parts = ["Silence"]
        answer = "pressed" if trial.response.get("outcome") == "answered" else "no press"
    elif "level_db_spl" in stimulus:
        answer = f"{answer} CU"
    return {"sound": ", ".join(parts), "answer": str(answer)}
