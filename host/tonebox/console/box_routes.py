"""What the pages ask of the box."""

from collections.abc import Callable
from typing import Any

from flask import Blueprint, Response, abort, current_app, request, send_file

from tonebox.box import Box
from tonebox.calibrating import calibration_sheet
from tonebox.console.calibrating import Calibrating
from tonebox.console.requests import field, report_response
from tonebox.console.station import State, Station
from tonebox.console.testing import Testing
from tonebox.console.virtual_box import VirtualBox
from tonebox.console.words import ENGLISH
from tonebox.loudness.settings import PROFILE_FREQUENCIES_HZ
from tonebox.runner import Run
from tonebox.sync import Sync, past_day
from tonebox_calibration.transducers import TRANSDUCERS
from tonebox_shared.errors import InputError

operator = Blueprint("operator", __name__)
listener = Blueprint("listener", __name__)


def _station() -> Station:
    return current_app.config["STATION"]


def _do(job: Callable[[Station], Any]) -> State:
    """Read the request first: the job runs on another thread."""
    station = _station()
    return {"result": station.call(lambda: job(station))}


def _virtual() -> VirtualBox:
    return _station().virtual or abort(404, "the box is a real one")


@operator.get("/")
def operator_page() -> Response:
    return current_app.send_static_file("operator.html")


@operator.get("/api/about")
def about() -> State:
    transducers = [transducer.name for transducer in TRANSDUCERS]
    return {
        "listener_path": current_app.config["LISTENER_PATH"],
        "transducers": transducers,
        "profile_hz": PROFILE_FREQUENCIES_HZ,
    }


@operator.get("/api/words.csv")
def english_words() -> Response:
    return send_file(ENGLISH, as_attachment=True)


@operator.get("/api/state")
def state() -> State:
    return _station().state_after(request.args.get("after", -1, int), by_operator=True)


@listener.post("/api/silence")
def silence() -> State:
    return _do(Station.silence)


@operator.post("/api/test")
def begin_test() -> State:
    kind, settings, person = field("kind", str), field("settings", dict), field("person", str | None)
    return _do(lambda s: s.begin(lambda box: Testing.begin(box, s.records, kind, settings, person)))


@operator.post("/api/test/take-up")
def take_up_test() -> State:
    test_id = field("id", int)
    return _do(lambda s: s.begin(lambda box: Testing(Run(box, s.records, test_id))))


@operator.post("/api/test/<any(resume, undo, stop):verb>")
def control_test(verb: str) -> State:
    return _do(lambda s: getattr(s.current(Testing).run, verb)())


@operator.post("/api/test/act")
def act() -> State:
    action = field("action", dict)
    return _do(lambda s: s.current(Testing).act(action))


@operator.post("/api/test/answer")
def answer() -> State:
    text, tone = field("text", str), field("tone", int)
    return _do(lambda s: s.current(Testing).answer(text, tone))


@operator.post("/api/sync/read")
def read_results() -> State:
    def read(box: Box, station: Station) -> list[str]:
        return [batch.description for batch in Sync(box, station.records).batches]

    return _do(lambda s: s.with_box(lambda box: read(box, s)))


@operator.post("/api/sync/store")
def store_results() -> State:
    shown, days, places = (field(name, list) for name in ("descriptions", "days", "places"))
    days = [past_day(str(day)) for day in days]

    def store(box: Box, station: Station) -> State:
        sync = Sync(box, station.records)
        if [batch.description for batch in sync.batches] != shown or not len(shown) == len(days) == len(
            places
        ):
            raise InputError("the box holds other results by now: read it again")
        count = sum(len(sync.store(*batch)) for batch in zip(sync.batches, days, places, strict=True))
        sync.free()
        return {"imported": count, "warnings": sync.warnings}

    return _do(lambda s: s.with_box(lambda box: store(box, s)))


@operator.post("/api/calibration")
def begin_calibration() -> State:
    transducer = field("transducer", str)
    chosen = {
        "weighting": field("weighting", str),
        "ceiling_db_spl": field("ceiling_db_spl", int | float),
        "serials": {part: field(part, str) for part in ("right", "left", "meter")},
    }
    return _do(lambda s: s.begin(lambda box: Calibrating(box, transducer, chosen)))


@operator.post("/api/calibration/answer")
def answer_step() -> State:
    text, count = field("answer", str), field("count", int)
    return _do(lambda s: s.current(Calibrating).answer(text, count))


@operator.post("/api/calibration/<any(play, back, end):verb>")
def control_calibration(verb: str) -> State:
    return _do(lambda s: getattr(s.current(Calibrating), verb)())


@operator.get("/api/calibration/sheet.<any(html, pdf):ending>")
def sheet(ending: str) -> Response:
    return report_response(
        lambda: _do(lambda s: s.with_box(calibration_sheet))["result"], "calibration", ending
    )


@operator.post("/api/virtual/key")
def press_key() -> State:
    virtual, key = _virtual(), field("key", int)
    return _do(lambda _: virtual.press(key))


@operator.post("/api/virtual")
def choose() -> State:
    virtual = _virtual()
    choices = field("wearer", str | None), field("fast", bool | None), field("plugged", bool | None)
    return _do(lambda _: virtual.choose(*choices))


@operator.get("/api/virtual/sound")
def sound() -> Response:
    first_us, last_us, frames = _virtual().sound_after(request.args.get("after", -1, int))
    headers = {"First-Us": str(first_us), "Last-Us": str(last_us)}
    return Response(frames, mimetype="application/octet-stream", headers=headers)


@listener.get("/listener")
def listener_page() -> Response:
    return current_app.send_static_file("listener.html")


@listener.get("/api/listener/words")
def words() -> State:
    return current_app.config["WORDS"]


@listener.get("/api/listener/state")
def listener_state() -> State:
    """No level, no name, and for a test with the button nothing that betrays a tone."""
    whole = _station().state_after(request.args.get("after", -1, int), by_operator=False)
    test = whole.get("test") or {}
    shown = ("kind", "state", "tone", "stage") if test.get("kind") == "loudness" else ("kind", "state")
    return {"version": whole["version"]} | {key: test.get(key) for key in shown}


@listener.post("/api/listener/rate")
def rate() -> State:
    key, tone = field("key", int), field("tone", int)

    def answer_loudness(station: Station) -> None:
        testing = station.current(Testing)
        if testing.state()["kind"] != "loudness":
            raise InputError("this test is not answered on the screen")
        testing.answer(str(key), tone)

    return _do(answer_loudness)
