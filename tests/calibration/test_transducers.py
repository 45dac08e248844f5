import csv
import math

import pytest

from tonebox_calibration.transducers import (
    TRANSDUCERS,
    find_transducer,
    interaural_attenuation_db,
    masker_offset_db,
)


def test_the_table_holds_exactly_the_published_levels(reference_dir):
    with (reference_dir / "data" / "retspl.csv").open() as file:
        published = {
            (row["transducer"], row["coupler"], int(row["frequency_hz"])): float(row["retspl_db"])
            for row in csv.DictReader(file)
        }
    ours = {(t.name, t.coupler, f): level for t in TRANSDUCERS for f, level in t.reference_db_spl.items()}
    assert ours == published


@pytest.mark.parametrize(
    ("typed", "name"), [("tdh39", "TDH-39"), ("Hda-200", "HDA 200"), ("TDH 50", "TDH-49/50")]
)
def test_a_name_is_found_as_people_type_it(typed, name):
    assert find_transducer(typed).name == name


def test_only_a_known_insert_gets_the_higher_interaural_attenuation():
    names = ("ER-3A", "TDH-39", "DD450", "home-made insert")
    assert [interaural_attenuation_db(name) for name in names] == [50, 40, 40, 40]


@pytest.mark.parametrize("frequency_hz", [125, 250, 500, 750, 1000, 1500, 2000, 3000, 4000, 6000, 8000])
def test_the_masker_offset_follows_from_the_critical_band(frequency_hz):
    critical_hz = 25 + 75 * (1 + 1.4 * (frequency_hz / 1000) ** 2) ** 0.69  # Zwicker and Terhardt, 1980
    band_hz = frequency_hz * (2 ** (1 / 6) - 2 ** (-1 / 6))
    expected_db = 4 + max(0, 10 * math.log10(band_hz / critical_hz))
    assert masker_offset_db(frequency_hz) == pytest.approx(expected_db, abs=0.7)
