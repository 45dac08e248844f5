import pytest

from tonebox_shared.errors import InputError
from tonebox_shared.notes import cents, note_hz, note_name


def test_cents():
    assert cents(880, 440) == pytest.approx(1200)
    assert cents(415.305, 440) == pytest.approx(-100, abs=0.01)


@pytest.mark.parametrize(
    ("name", "hz"),
    [("A4", 440), ("c3", 130.81), ("Bb2", 116.54), ("bb2", 116.54), ("F♯4", 369.99), (" b4 ", 493.88)],
)
def test_a_note_gives_its_frequency(name, hz):
    assert note_hz(name) == pytest.approx(hz, abs=0.01)


def test_a_frequency_gives_the_nearest_note():
    assert [note_name(hz) for hz in (131, 254, 255, 277, 494)] == ["C3", "B3", "C4", "C#4", "B4"]


@pytest.mark.parametrize("name", ["", "A", "4", "H4", "A##4", "A44", "440"])
def test_what_is_no_note(name):
    with pytest.raises(InputError):
        note_hz(name)
