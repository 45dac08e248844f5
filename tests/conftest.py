from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.register_profile("fuzz", deadline=None, max_examples=20_000)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def private_records(tmp_path, monkeypatch):
    monkeypatch.setenv("TONEBOX_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def reference_dir():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the reference data are not beside the checkout")
    return folder


@pytest.fixture
def cli(capsys):
    """Run `tonebox` with arguments; gives (exit code, standard output, standard error)."""
    from tonebox.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run
