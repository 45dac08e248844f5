import datetime

import pytest

from tonebox.calibrating import read_readings, read_reference_levels, write_readings
from tonebox_calibration.readings import Reading
from tonebox_calibration.transducers import TRANSDUCERS
from tonebox_shared.errors import InputError

HEADER = "ear,frequency_hz,level_dbfs,reading_db\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_bytes(text.encode())
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "left,125,-40,61.5\n",
        "\ufeffBench 2\r\n\r\nEar;Frequency (Hz);Level (dBFS);Reading (dB);Note\r\nL;125;-40;61,5;é\r\n",
        "EAR\tHz\tdBFS\tdB SPL\nLeft\t125\t−40\t61.5\n",
    ],
)
def test_readings_as_people_save_them(saved, text):
    assert read_readings(saved(text), "A").readings == [Reading("left", 125, -40, 61.5, "A")]


@pytest.mark.parametrize("heading", ["Reading (dBA)", "dB(A)", "Level dB A"])
def test_a_heading_that_names_the_weighting_is_believed(saved, heading):
    path = saved(f"ear,frequency_hz,level_dbfs,{heading}\nleft,125,-40,61.5\n")
    assert read_readings(path, pytest.fail).readings[0].level_db_spl == pytest.approx(77.7, abs=0.05)


def test_written_readings_read_back_with_their_date_and_weighting(tmp_path):
    readings, date = [Reading("left", 125, -40, 61.5, "A")], datetime.date(2026, 3, 4)
    write_readings(tmp_path / "readings.csv", readings, date)
    file = read_readings(tmp_path / "readings.csv")
    assert (file.readings, file.date) == (readings, date)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("left,1000,-40,78\nleft,1000,-30,83\n", "row 3: .* disagree"),
        ("left,1000,-40,780\n", "row 2: reading 780"),
        ("left,1000,40,78\n", "row 2: level 40"),
        ("both,1000,-40,78\n", "row 2: ear"),
        ("left,1000,-40,\n", "row 2: reading_db is empty"),
        ("left,1000,-40,78\n" * 1001, "up to 1000"),
    ],
)
def test_bad_readings_name_their_row(saved, rows, message):
    with pytest.raises(InputError, match=message):
        read_readings(saved(HEADER + rows))


def test_own_reference_levels_skip_gaps_and_unplayable_frequencies(saved):
    path = saved("Frequency;RETSPL\n500;11,5\n750;\n1000;7\n12500;28\n")
    assert read_reference_levels(path, "mine", "plate") == ({500: 11.5, 1000: 7}, "plate")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,c,1000,7\na,c,1000,8\n", "row 3: 1000 Hz already"),
        ("a,c,1000,7\na,d,1000,8\n", r"several couplers \(c, d\)"),
        ("a,c,500,7\n,c,1000,8\n", "row 3: transducer is empty"),
        ("b,c,1000,7\n", "no transducer a: it has b"),
        ("a,c,1000,700\n", "row 2: retspl_db 700"),
    ],
)
def test_ambiguous_reference_levels_are_refused(saved, rows, message):
    with pytest.raises(InputError, match=message):
        read_reference_levels(saved("transducer,coupler,frequency_hz,retspl_db\n" + rows), "a")


def test_the_published_table_can_be_given_as_ones_own(reference_dir):
    known = TRANSDUCERS[0]
    found = read_reference_levels(reference_dir / "data" / "retspl.csv", "tdh 39")
    assert found == (known.reference_db_spl, known.coupler)
