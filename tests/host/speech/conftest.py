import gzip
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from tonebox import speech
from tonebox.files import write_csv
from tonebox_hil.speech_study import STUDY_TWO

SENTENCES = ("He hit+s the ball", "Two cat+s ran home", "She walk+ed to town", "Red boat+s sink fast")


@pytest.fixture(scope="session")
def study_one_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "one.csv"
    path.write_bytes(gzip.decompress((Path(__file__).parent / "fixtures/study_one.csv.gz").read_bytes()))
    return path


@pytest.fixture
def rows():
    """A small study as a list of dicts, to spoil: 6 subjects, and conditions A and B."""
    columns = replace(STUDY_TWO, subjects=6, srts_db={("A",): 0.0, ("B",): -4.0}).simulate(3)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@pytest.fixture
def scores_in(tmp_path):
    def read(rows):
        write_csv(tmp_path / "scores.csv", rows)
        return speech.read_scores(tmp_path / "scores.csv")

    return read


def _speak(folder, texts):
    if not shutil.which("espeak-ng"):
        pytest.skip("espeak-ng is not installed")
    for number, text in enumerate(texts):
        spoken = text.replace("+", "")
        subprocess.run(["espeak-ng", "-s", "220", "-w", folder / f"{number}.wav", spoken], check=True)
    rows = [{"file": f"{n}.wav", "text": text, "list": 1 + n // 2} for n, text in enumerate(texts)]
    write_csv(folder / "texts.csv", rows)
    return folder


@pytest.fixture
def sentences(tmp_path_factory):
    return _speak(tmp_path_factory.mktemp("sentences"), SENTENCES)


@pytest.fixture
def digits(tmp_path_factory):
    return _speak(tmp_path_factory.mktemp("digits"), "0123456789")
