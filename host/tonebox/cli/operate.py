"""Running a test from a terminal: instructions, progress, and what the operator types."""

import functools
import queue
import shutil
import signal
import sys
import textwrap
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import click

from tonebox.box import Box
from tonebox.cli.output import print_json, print_table, print_text, progress, say
from tonebox.kinds import Settings, kind_named
from tonebox.records import Record, Records
from tonebox.records.model import checked_id
from tonebox.reports import Facts, Paragraph, Table, notices_for, report_for, write_report
from tonebox.runner import Run
from tonebox_shared.errors import InputError

_HELP = "Type a letter and Enter: p pauses, u undoes the last answer, q stops. Enter alone goes on."
_WIDEST = 100
_INTERRUPTED = "interrupted"
_INPUT_ENDED = "the test needs an operator, and the input has ended"


def run_test(
    kind: str,
    *,
    port: str | None,
    person: str | None,
    resume: int | None,
    report: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Run a new test, or with `resume` a stored one, and show its result. It takes `running_options`."""
    with Box(port) as box, Records() as records:
        record = run_on(box, records, kind, settings, person, resume)
    show_result(record, report, as_json)


def run_on(
    box: Box,
    records: Records,
    kind: str,
    settings: Settings,
    person: str | None = None,
    resume: int | None = None,
    leaving_stops: bool = False,
) -> Record:
    """One test on an open box. With `leaving_stops`, Ctrl-C and the end of the input act as q does."""
    if resume is not None:
        stored = records.test(resume)
        if stored.kind != kind:
            raise InputError(f"test {resume} is a {stored.kind} test, not a {kind} test")
        if person is not None and checked_id(person) != stored.person:
            raise InputError(f"test {resume} is not a test of {person}: see `tonebox tests`")
    with (
        Run.begin(box, records, kind, settings, person)
        if resume is None
        else Run(box, records, resume) as run
    ):
        say(_wrapped(f"Test {run.test_id}. Tell the listener:\n\n{run.kind.instructions}\n\n{_HELP}"))
        with _interrupts_noted() as interrupts:
            why_left = _Operator(run).operate(interrupts)
        run.pause(why_left)
        if leaving_stops and why_left in (_INTERRUPTED, _INPUT_ENDED):
            run.stop()
    if run.state == "paused":
        context = click.get_current_context()
        port = context.params.get("port")
        command = f"{context.command_path} --resume {run.test_id}" + f' --port "{port}"' * bool(port)
        raise InputError(f"{why_left}. The answers are saved; go on with `{command}`")
    return run.record()


def show_result(record: Record, report_path: Path | None, as_json: bool) -> None:
    report = report_for(record) if report_path or not as_json else None
    if report and report_path:
        write_report(report, report_path)
    if as_json:
        about = {"test": record.id, "status": record.status, "simulated": record.simulated}
        written = {"report": str(report_path)} if report_path else {}
        print_json(
            about | {"notices": notices_for(record)} | kind_named(record.kind).summary(record) | written
        )
    elif report:
        print_text(report.title)
        for warning in report.warnings:
            print_text(_wrapped(f"! {warning}"))
        for block in report.blocks:
            if isinstance(block, Facts):
                print_text("\n".join(f"{label}: {value}" for label, value in block.pairs()))
            elif isinstance(block, Paragraph):
                print_text(_wrapped(f"\n{block.text}"))
            elif isinstance(block, Table):
                print_text()
                print_table(block.columns, block.cells())
                if block.caption:
                    print_text(_wrapped(block.caption))
                break
        print_text()
        print_text(f"Report: {report_path}" if report_path else f"For the report: tonebox report {record.id}")


@contextmanager
def _interrupts_noted() -> Iterator[list[int]]:
    """Ctrl-C and its like wait for the step in hand, so that they tear neither a message nor an answer."""
    noted: list[int] = []
    interrupting = [each for each in signal.Signals if signal.getsignal(each) is signal.default_int_handler]
    for each in interrupting:
        signal.signal(each, lambda number, _: noted.append(number))
    try:
        yield noted
    finally:
        for each in interrupting:
            signal.signal(each, signal.default_int_handler)


@functools.cache
def _typed_lines(stream: TextIO) -> queue.SimpleQueue[tuple[str | None, float]]:
    """Each with its time; None marks the end. One reader serves every test of a command."""
    lines: queue.SimpleQueue[tuple[str | None, float]] = queue.SimpleQueue()

    def read() -> None:
        with suppress(OSError, ValueError):  # there may be no input to read
            for line in stream:
                lines.put((line.strip(), time.monotonic()))
        lines.put((None, 0))

    # A thread is the one way to wait for a line and a serial port at once on every system.
    threading.Thread(target=read, daemon=True).start()
    return lines


class _Operator:
    """At a terminal a line counts as it is typed. From a pipe, each waits until an answer is wanted."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._present = sys.stdin.isatty()
        self._lines = _typed_lines(sys.stdin)
        self._input_ended = False
        self._said: object = None
        self._began_s = 0.0  # of the pending sound
        self._bar = ExitStack()
        self._update_bar: Callable[..., None] | None = None

    def operate(self, interrupts: list[int]) -> str:
        """Until the test ends. Returns why it was left sooner, if it was."""
        run = self._run
        if self._present and not run.box.simulated:
            say("Press Enter when the listener is ready.")
        else:
            run.resume()
        with self._bar:
            while run.state in ("running", "paused"):
                if interrupts:
                    return _INTERRUPTED
                if run.box.simulated and self._awaits_go_on():
                    run.act(run.kind.go_on)  # a simulated listener needs no tending
                stuck = run.state == "paused" or run.needs_operator()
                if stuck and self._input_ended:
                    return run.notice or _INPUT_ENDED
                self._speak()
                if stuck or self._present or self._awaits_answer():
                    self._obey(wait_s=0.05 if stuck else 0)
                was_pending = run.pending
                run.step()
                if not was_pending:
                    self._began_s = time.monotonic()
        return ""

    def _awaits_answer(self) -> bool:
        """In a manual test the answer is the button's, and a line is the next command."""
        run = self._run
        return (
            bool(run.pending and run.pending.stage == "waiting") and run.settings.get("procedure") != "manual"
        )

    def _awaits_go_on(self) -> bool:
        return bool(self._run.kind.go_on) and self._run.state == "running" and self._run.needs_operator()

    def _speak(self) -> None:
        """A question, or else the bar. Never both: the bar would wipe out what is being typed."""
        run = self._run
        if run.state == "paused":
            news = run.notice and f"Paused: {run.notice}. Enter goes on, u undoes, q stops."
        else:
            news = run.kind.prompt(run.stimulus()) if run.pending or run.needs_operator() else ""
            news += " Enter goes on." * self._awaits_go_on()
            if news and isinstance(run.last_answer, bool):
                news = f"The last tone was {'heard' if run.last_answer else 'NOT heard'}. {news}"
        if news and (news, run.answers) != self._said:
            self._say(news)
        self._said = news, run.answers
        if not news and run.pending:
            self._update_bar = self._update_bar or self._bar.enter_context(progress("Tones"))
            self._update_bar(run.answers, run.answers + run.tones_left(), _time_left(run))

    def _say(self, text: str) -> None:
        self._bar.close()
        self._update_bar = None
        say(_wrapped(text))

    def _obey(self, wait_s: float) -> None:
        run = self._run
        try:
            line, typed_s = self._lines.get(timeout=wait_s)
        except queue.Empty:
            return
        self._said = None if line == "" else self._said
        try:
            match line and line.lower():
                case None:
                    self._input_ended = True
                    self._lines.put((None, 0))  # for the next test
                case "" if run.state == "paused":
                    run.resume()
                case "" if self._awaits_go_on():
                    run.act(run.kind.go_on)
                case "":
                    pass
                case "p":
                    run.pause("by the operator")
                case "u":
                    self._say("The last answer is undone." if run.undo() else "There is no answer to undo.")
                case "q":
                    run.stop()
                case _ if self._present and run.pending and typed_s <= self._began_s:
                    self._say("That was typed before this sound began, so it does not count.")
                case _:
                    run.answer(line or "")
        except InputError as error:
            self._say(f"{error}. {_HELP}")


def _time_left(run: Run) -> str:
    minutes, seconds = divmod(round(run.seconds_left()), 60)
    return f"about {minutes}:{seconds:02} left"


def _wrapped(text: str) -> str:
    """A terminal would break lines in the middle of a word."""
    if not sys.stdout.isatty():
        return text
    width = min(_WIDEST, shutil.get_terminal_size().columns)
    return "\n".join(textwrap.fill(line, width) for line in text.split("\n"))
