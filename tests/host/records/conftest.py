import pytest

from tonebox.records import Records


@pytest.fixture
def records():
    with Records() as opened:
        yield opened


@pytest.fixture
def store(records):
    """Store a loudness test with these answers, and give its number."""

    def run(answers=(25,), person="007", simulated=False, kind="loudness", settings=None):
        test_id = records.begin_test(kind, settings or {"seed": 1}, {"serial": "A1"}, None, simulated, person)
        for tone, answer in enumerate(answers, 1):
            stimulus = {"ear": "right", "frequency_hz": 1000, "level_db_spl": 10.0 * tone - 15}
            records.settle_trial(
                records.add_trial(test_id, tone, stimulus), "answered", answer, {"reaction_ms": 400}
            )
        records.set_status(test_id, "finished")
        return test_id

    return run
