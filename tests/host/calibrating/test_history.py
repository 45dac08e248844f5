import itertools
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tonebox.calibrating import Guide, Setup, kept_calibrations, read_kept, replace_calibration
from tonebox.ports import BoxError
from tonebox_hil.earphone import Earphone
from tonebox_shared.errors import InputError
from tonebox_shared.protocol import seal, to_json

FIXTURES = Path(__file__).parents[2] / "fixtures"
KEPT = FIXTURES / "calibration_kept_v1.json"
NEW = Earphone.unknown(1).calibration()


def put_on(at, content):
    (at.emulator.flash_dir / "calibration").write_bytes(content)
    at.emulator.restart()
    at.box.reconnect()


def test_a_power_cut_at_any_step_leaves_the_old_or_the_new(bench):
    at = bench()
    old, old_file = at.box.calibration.fields(), (at.emulator.flash_dir / "calibration").read_bytes()
    for step in itertools.count():
        at.box.unlock()
        at.emulator.cut_power_in_write(step)
        try:
            replace_calibration(at.box, NEW)
            break
        except BoxError:
            at.box.reconnect()
        assert at.box.calibration.fields() in (old, NEW.fields())
        assert len(kept_calibrations(at.box)) == 2
        put_on(at, old_file)
    at.emulator.restart()
    at.box.reconnect()
    assert step >= 4  # open, write, close, rename
    assert at.box.calibration.fields() == NEW.fields()
    assert at.emulator.hazards == []


def test_the_box_is_not_touched_if_the_old_one_cannot_be_kept(bench, tmp_path):
    at = bench()
    (tmp_path / "home").write_text("a file where the folder should be")
    at.box.unlock()
    with pytest.raises(OSError, match="cannot write"):
        replace_calibration(at.box, NEW)
    at.box.reconnect()
    assert at.box.calibration.fields() == Earphone().calibration().fields()


def test_the_stored_formats_of_version_1_open_whole(bench):
    at = bench()
    put_on(at, (FIXTURES / "calibration_on_box_v1.txt").read_bytes())
    expected = json.loads(KEPT.read_text())["calibration"]
    for calibration in (at.box.calibration, read_kept(KEPT, at.box)):
        assert {name: getattr(calibration, name) for name in expected if name != "format"} | {
            "format": 1
        } == expected


def test_a_newer_calibration_on_the_box_is_left_alone(bench):
    at = bench()
    put_on(at, seal(to_json(NEW.fields() | {"format": 2})))
    with pytest.raises(InputError, match="newer format"):
        Guide(at.box, Setup("TDH-39"))
    with pytest.raises(InputError, match="newer format"):
        replace_calibration(at.box, NEW)


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ('"format": 1', '"format": 2', "newer format"),
        ('"ceiling_db_spl": 100', '"ceiling_db_spl": 120', "damaged"),
        ("e000000000000001", "e000000000000002", "another box"),
        ("{", "[", "not a calibration"),
    ],
)
def test_a_copy_that_is_not_this_boxs_own_is_refused(box, tmp_path, before, after, message):
    path = tmp_path / "copy.json"
    path.write_text(KEPT.read_text().replace(before, after, 1))
    with pytest.raises(InputError, match=message):
        read_kept(path, box)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(place=st.integers(0, 600), noise=st.binary(max_size=3), cut=st.integers(0, 3))
def test_a_spoilt_copy_is_refused_or_unharmed(box, tmp_path, place, noise, cut):
    path, content = Path(shutil.copy(KEPT, tmp_path)), KEPT.read_bytes()
    path.write_bytes(content[:place] + noise + content[place + cut :])
    try:
        found = read_kept(path, box)
    except InputError:
        return
    assert found.fields() == read_kept(KEPT, box).fields()
