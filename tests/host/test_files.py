import csv
import json
import os

import numpy as np
import pytest

from tonebox.files import csv_text, json_text, replacing, write_file


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "new" / "a.txt"
    write_file(path, "old")
    with pytest.raises(OSError, match=r"cannot write .*a\.txt: No space"), replacing(path) as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]
    assert os.name == "nt" or path.stat().st_mode & 0o777 == 0o600


def test_no_cell_is_a_formula_but_negative_numbers_stay():
    cells = ["=1+1", " @a", "+1", "-a", "-5", -5.5, np.float64(-1), float("nan"), None, True]
    _, row = csv.reader(csv_text([{str(index): cell for index, cell in enumerate(cells)}]).splitlines())
    assert row == ["'=1+1", "' @a", "'+1", "'-a", "-5", "-5.5", "-1.0", "", "", "true"]


def test_a_byte_order_mark_only_where_excel_needs_it():
    assert csv_text([{"a": "é"}]) == "\ufeffa\r\né\r\n"
    assert csv_text([{"b": 1}], ["a"]) == "a,b\r\n,1\r\n"


def test_json_is_strict():
    value = {1000: np.array([1.5, np.nan]), "n": np.int64(3), "far": (float("inf"),)}
    assert json.loads(json_text(value)) == {"1000": [1.5, None], "n": 3, "far": [None]}
