"""The one runner: it joins any procedure to a box and to the records."""

from __future__ import annotations

import dataclasses
import json
import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from random import Random
from typing import Any, Self

from tonebox.box import Box, Progress
from tonebox.files import json_text
from tonebox.kinds import Cue, Settings, kind_named
from tonebox.ports import READ_TIMEOUT_S, BoxError
from tonebox.records import Record, Records
from tonebox_shared.errors import InputError
from tonebox_shared.presentation import Response

_REFLEX_MS = 2500  # Stop this soon after a sound began is a reaction to it
_MOST_UNDERRUNS = 3


@dataclasses.dataclass
class Pending:
    """A presentation that is in the records and has no answer yet."""

    trial_id: int
    tone: int
    stage: str = "playing"  # then "waiting" for the listener, or "scoring" by the operator


class Run:
    """One test, new or resumed. Call `step` until `state` is no longer "running".

    Every answer is committed before the next sound. A fault of the box or the disk pauses the test and
    explains itself in `notice`. As a context manager, it pauses a test that is left unfinished.
    """

    def __init__(self, box: Box, records: Records, test_id: int) -> None:
        """Take up a stored test, paused."""
        self.box, self.records, self.test_id = box, records, test_id
        self.state = "paused"  # or "running", "finished", "stopped"
        self.notice = ""
        self.pending: Pending | None = None
        self.box_lost = False
        self._underruns = 0
        with ExitStack() as claim:
            record = records.test(test_id)
            claim.enter_context(records.claim(test_id))
            if record.status == "finished":
                raise InputError(f"test {test_id} is finished: see `tonebox report {test_id}`")
            self.kind, self.settings = kind_named(record.kind), record.settings
            self._require_same_box(record)
            self._replay()
            self._claim = claim.pop_all()

    @classmethod
    def begin(
        cls, box: Box, records: Records, kind: str, settings: Settings, person: str | None = None
    ) -> Self:
        """Store a new test, paused. Settings that are None take their defaults."""
        given = {name: value for name, value in settings.items() if value is not None}
        given = {"seed": secrets.randbelow(1 << 30), **given, "clip_capacity": box.clip_capacity}
        prepared = json.loads(json_text(kind_named(kind).prepare(given, box.calibration)))
        calibration = box.calibration.fields() if box.calibration else None
        return cls(
            box, records, records.begin_test(kind, prepared, box.identity, calibration, box.simulated, person)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        with self._claim:
            self.pause(self.notice)

    def record(self) -> Record:
        return self.records.test(self.test_id)

    def tones_left(self) -> int:
        return 0 if self.state == "finished" else self._procedure.tones_left()

    def seconds_left(self) -> float:
        return self.tones_left() * self.kind.seconds_per_tone

    def stimulus(self) -> Any:
        """What is being presented or comes next; Cue.WAIT if the operator chooses it; None at the end."""
        return self._procedure.ask()

    def complete(self) -> Record:
        """Run to the end. A pause raises InputError, and the test can be resumed."""
        self.resume()
        while self.state == "running":
            self.step()
        if self.state != "finished":
            raise InputError(f"test {self.test_id} is {self.state}: {self.notice}")
        return self.record()

    def step(self) -> None:
        """Do the next small thing. It waits for the box for 50 ms at most, except to upload a clip."""
        if self.box_lost:
            time.sleep(READ_TIMEOUT_S)
            return
        with self._pausing_on_faults():
            if self.state != "running" or self.needs_operator():
                self.box.idle()
            elif self.pending:
                self._follow(self.box.poll(self.pending.tone))
            elif self.stimulus() is None:
                self._set_state("finished")
            else:
                self._present()

    def needs_operator(self) -> bool:
        """Whether nothing will happen until the operator scores a sound or chooses the next."""
        return self.pending.stage == "scoring" if self.pending else self.stimulus() is Cue.WAIT

    def resume(self) -> None:
        """Start or go on. An answer that reached the box but not the records is fetched first."""
        if self.state != "paused":
            return
        with self._pausing_on_faults():
            if self.box_lost:
                self.box.reconnect()
                self._require_same_box(self.record())
                self.box_lost = False
            self._replay()
            self._set_state("running")
            if self.pending and not self.needs_operator():
                self._follow(self.box.progress(self.pending.tone))
            doses = [trial.response.get("dose", 0.0) for trial in self.record().trials]
            if not self.pending:
                self.box.cancel()  # a host that died may have left it waiting for an answer
            elif not self.needs_operator():
                doses.append(self.box.status()["dose"])  # only the box has counted this tone
            self.box.begin_test(max(doses, default=0.0))

    def pause(self, notice: str = "") -> None:
        if self.state == "running":
            with self._pausing_on_faults():
                self._interrupt()
                self._set_state("paused", self.notice or notice)

    def stop(self) -> None:
        """End the test early, keeping its answers."""
        self.pause()
        if self.state == "paused":
            self._set_state("stopped")

    def undo(self) -> bool:
        """Take back the last answer, so that its tone is asked again. False if there is none."""
        if self.state not in ("running", "paused") or not self.answers:
            return False
        with self._pausing_on_faults():
            if self.pending:
                # It followed from the answer that is being taken back.
                response = None
                if not self.box_lost:
                    self.box.cancel()
                    response = self.box.progress(self.pending.tone).response  # for its dose
                self._settle("void", response=response)
            self.records.undo_last(self.test_id)
            self._replay()
            return True
        return False

    def answer(self, text: str) -> None:
        """Answer the pending sound from a terminal or page, or make a choice in a manual test."""
        answer = self.kind.parse(text)
        if isinstance(answer, dict):
            self.act(answer)
            return
        if self.state != "running" or not self.pending:
            raise InputError("no sound is waiting for an answer")
        if self.needs_operator() and not isinstance(answer, Cue):
            self._procedure.tell(
                answer
            )  # out here, so that a mistyped score is refused and can be typed again
            with self._pausing_on_faults():
                self._commit(answer, None)
            return
        with self._pausing_on_faults():
            if self.needs_operator():
                self._take(answer, None)
            else:
                self._interrupt(answer)

    def act(self, action: dict[str, Any]) -> None:
        """Hand the operator's choice to a manual procedure."""
        if self.state != "running" or self.pending:
            raise InputError("wait for the tone to end" if self.pending else f"the test is {self.state}")
        self.kind.act(self._procedure, action)
        with self._pausing_on_faults():
            self.records.add_action(self.test_id, action)

    def _require_same_box(self, record: Record) -> None:
        def levels(calibration: Any) -> Any:
            return calibration and calibration.fields() | {"date": None}

        if self.box.identity["serial"] != record.box["serial"] or self.box.simulated != record.simulated:
            raise InputError(f"test {record.id} was begun on box {record.box['serial']}: attach that one")
        if levels(self.box.calibration) != levels(record.calibration):
            raise InputError(f"the calibration has changed since test {record.id} began: start a new test")

    def _replay(self) -> None:
        """Rebuild everything from the records, which are the only truth."""
        procedure, answers, last_answer, pending = self.kind.start(self.settings), 0, None, None
        for trial in self.record().trials:
            if trial.status == "action":
                self.kind.act(procedure, trial.stimulus)
            elif trial.status in ("answered", "presented"):
                if _fields(procedure.ask()) != trial.stimulus:
                    raise InputError(
                        f"this version would not have chosen the tones of test {self.test_id}, so it cannot "
                        "go on with it; its answers can still be reported"
                    )
                if trial.status == "answered":
                    procedure.tell(trial.answer)
                    answers, last_answer = answers + 1, trial.answer
                else:
                    pending = Pending(trial.id, trial.tone or 0, "scoring" if trial.response else "playing")
        self._procedure, self.pending = procedure, pending
        self.answers, self.last_answer = answers, last_answer

    def _present(self) -> None:
        stimulus, tone = self.stimulus(), self.box.new_tone()
        rng = Random(f"{self.settings.get('seed')} {self.answers}")
        presentation = self.kind.present(stimulus, self.settings, self.box, rng)
        self.pending = Pending(self.records.add_trial(self.test_id, tone, _fields(stimulus)), tone)
        try:
            self.box.play(presentation, tone)
        except InputError:
            self._settle("void")
            raise

    def _interrupt(self, typed: Any = None) -> None:
        """Silence the box. An answer from its keys stands; otherwise `typed` does, if the sound had begun."""
        if self.pending and not self.needs_operator():
            self.box.cancel()
            progress = self.box.progress(self.pending.tone)
            response = progress.response
            if typed is not None and response and response.outcome == "cancelled" and response.sounded:
                self._take(typed, response)
            else:
                self._follow(progress)

    def _follow(self, progress: Progress) -> None:
        assert self.pending
        response = progress.response
        if progress.stage == "unknown":
            self._settle("void")
        elif response is None:
            self.pending.stage = progress.stage
        elif response.outcome in ("answered", "unanswered"):
            self._take(self.kind.read(response), response)
        elif response.outcome == "stopped":
            self._take_stop(response)
        else:
            self._settle("void", response=response)
            self._underruns += response.outcome == "underrun"
            if self._underruns >= _MOST_UNDERRUNS:
                self._underruns = 0
                self._set_state("paused", "the box's sound keeps breaking up: check it with `tonebox hil`")

    def _take_stop(self, response: Response) -> None:
        notice = "Stop was pressed on the box"
        if (
            self.kind.stop_answer is not None
            and response.sounded
            and (response.reaction_ms or 0) < _REFLEX_MS
        ):
            self._take(self.kind.stop_answer, response)
            notice += ", so that tone counts as too loud; undo it if it was not"
        else:
            self._settle("void", response=response)
        self._set_state("paused", notice)

    def _take(self, answer: Any, response: Response | None) -> None:
        if answer is Cue.WAIT:
            self._settle("presented", response=response)
        elif answer in (Cue.AGAIN, Cue.PAUSE):
            self._settle("void", response=response)
            if answer is Cue.PAUSE:
                self._set_state("paused", "no answer came: check that the listener is ready")
        else:
            try:
                self._procedure.tell(answer)
            except InputError:
                self._settle("void", response=response)
                raise
            self._commit(answer, response)

    def _commit(self, answer: Any, response: Response | None) -> None:
        self._settle("answered", answer, response)
        self.answers, self.last_answer, self._underruns = self.answers + 1, answer, 0

    def _settle(self, status: str, answer: Any = None, response: Response | None = None) -> None:
        assert self.pending
        self.records.settle_trial(
            self.pending.trial_id, status, answer, response.fields() if response else None
        )
        self.pending = dataclasses.replace(self.pending, stage="scoring") if status == "presented" else None

    def _set_state(self, state: str, notice: str = "") -> None:
        self.records.set_status(self.test_id, state)
        self.state, self.notice = state, notice

    @contextmanager
    def _pausing_on_faults(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            # It can come between telling the procedure and storing, which would count an answer twice.
            with self._pausing_on_faults():
                self.box.cancel()
                self._replay()
            raise
        except (InputError, OSError, sqlite3.Error) as error:
            self.box_lost = self.box_lost or isinstance(error, BoxError)
            if self.state in ("running", "paused"):
                self.state, self.notice = "paused", str(error)
                with suppress(InputError, OSError, sqlite3.Error):  # the disk may be the fault
                    self.records.set_status(self.test_id, "paused")


def _fields(stimulus: Any) -> Any:
    """A stimulus as the records hold it."""
    is_stimulus = dataclasses.is_dataclass(stimulus) and not isinstance(stimulus, type)
    return json.loads(json_text(dataclasses.asdict(stimulus))) if is_stimulus else None
