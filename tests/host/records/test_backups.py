import os

import pytest

from tonebox.records import Records, back_up, restore
from tonebox.records.database import kept_copies
from tonebox_shared.errors import InputError


@pytest.fixture
def backup(store, tmp_path):
    store()
    back_up(tmp_path / "backup.sqlite")
    store()
    return tmp_path / "backup.sqlite"


def count(path=None):
    with Records(path) as records:
        return len(records.tests())


def test_a_restore_keeps_what_it_replaces(cli, records, backup):
    assert os.name == "nt" or backup.stat().st_mode & 0o077 == 0
    assert cli("restore", backup)[0] == 0
    (kept,) = kept_copies()
    assert (len(records.tests()), count(kept)) == (1, 2)


@pytest.mark.parametrize(("name_now", "erased"), [("Old-Name", True), ("Someone Else", False)])
def test_deleting_reaches_what_a_restore_set_aside(cli, records, backup, name_now, erased):
    records.edit_person("007", name="Old-Name")
    kept = restore(backup)
    records.edit_person("007", name=name_now)
    assert (kept.name in cli("people", "delete", "007", "--yes")[2]) != erased
    assert (b"Old-Name" in b"".join(path.read_bytes() for path in kept.parent.iterdir())) != erased
    assert (count(), count(kept)) == (0, 0 if erased else 2)


def test_a_restore_on_a_new_computer(backup, tmp_path):
    assert restore(backup, tmp_path / "new" / "records.sqlite") is None
    assert count(tmp_path / "new" / "records.sqlite") == 1


@pytest.mark.parametrize("start", [0, 4096])
def test_a_restore_mends_damaged_records(records, backup, start):
    records.close()
    damaged = records.path.read_bytes()[:start].ljust(records.path.stat().st_size, b"x")
    records.path.write_bytes(damaged)
    with pytest.raises(InputError, match="damaged"):
        count()
    assert restore(backup).read_bytes() == damaged
    assert count() == 1


@pytest.mark.parametrize(
    "spoil",
    [lambda b: b"", lambda b: b"id,name\n" * 99, lambda b: b[:9000], lambda b: b[:63] + b"\x63" + b[64:]],
)
def test_a_bad_or_newer_backup_changes_nothing(backup, spoil):
    backup.write_bytes(spoil(backup.read_bytes()))
    with pytest.raises(InputError):
        restore(backup)
    assert (count(), kept_copies()) == (2, [])


def test_no_restore_under_a_running_test(records, backup):
    records.set_status(2, "running")
    with records.claim(2), pytest.raises(InputError, match="test 2 is being run"):
        restore(backup)


def test_a_backup_overwrites_nothing_unasked(cli, records, backup):
    assert cli("backup", backup)[0] == 2
    assert "itself" in cli("backup", records.path, "--overwrite")[2]
    assert (cli("backup", backup, "--overwrite")[0], count(backup)) == (0, 2)
