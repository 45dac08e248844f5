"""Fixtures for a lab's own tests. pytest loads this in every run, so it imports the rest only on use."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from tonebox.box import Box
    from tonebox_hil.conformance import Results, Rig


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("tonebox", "the box under test; the options are those of `tonebox hil`").addoption
    add("--tonebox-port", help="a device, a pyserial URL or `emulator`; without it, the attached box")
    add("--tonebox-microphone", help="the audio interface that records a real box")
    add("--tonebox-channel", type=int, action="append", help="its input; twice for left and right")
    add("--tonebox-calibrator", type=float, help="dB SPL of the sound calibrator, for absolute levels")
    add("--tonebox-yes", action="store_true", help="nobody wears the earphones: do not ask before loud tones")
    add("--tonebox-fault", help="a fault to put into the emulator")


def _ask(request: str) -> None:
    try:
        answer = input(f"\n{request} Ready? [y/N] ")
    except (OSError, EOFError):
        pytest.fail(f"tonebox must ask the operator, so run pytest with -s: {request}", pytrace=False)
    if answer.strip().lower() not in ("y", "yes"):
        pytest.exit("the operator was not ready")


@pytest.fixture(scope="session")
def tonebox_rig(pytestconfig: pytest.Config) -> Iterator[Rig]:
    """The box and a way to record it: `tonebox_rig.play(presentation)` gives a Take."""
    from tonebox_hil.conformance import open_rig

    option = pytestconfig.option
    with open_rig(
        option.tonebox_port,
        _ask,
        fault=option.tonebox_fault,
        microphone=option.tonebox_microphone,
        inputs=option.tonebox_channel or (1,),
        calibrator_db_spl=option.tonebox_calibrator,
        loud_allowed=option.tonebox_yes,
    ) as rig:
        yield rig


@pytest.fixture
def tonebox_box(tonebox_rig: Rig) -> Iterator[Box]:
    """The rig's box, with a fresh noise dose. It is silenced after the test."""
    tonebox_rig.box.begin_test()
    yield tonebox_rig.box
    tonebox_rig.box.cancel()


@pytest.fixture(scope="session")
def tonebox_checks(tonebox_rig: Rig) -> Results:
    """The results of `tonebox hil`, made once: `tonebox_checks["level"].measured`."""
    from tonebox_hil.conformance import run_checks

    return run_checks(tonebox_rig)
