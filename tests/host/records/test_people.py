import json

import pytest

from tonebox.records import Person
from tonebox.records.lists import parse_people
from tonebox_shared.errors import InputError


def test_search_ignores_case_accents_and_order(records):
    records.import_people([Person("007", "Élève Łø", group="3B"), Person("7", "Zß 100%"), Person("17", "A")])

    def found(words, **options):
        return [person.id for person in records.people(words, **options)]

    assert found("LO, eleve") == found("E\u0301le\u0300ve 3b") == ["007"]
    assert found("zss") == found("%") == ["7"]
    assert found("7") == ["7", "17", "007"]
    assert found("", limit=2) == ["17", "007"]
    assert found("_") == found("' OR 1 --") == []


def test_adding_and_editing(records):
    records.add_person(Person(" 007 ", "A", "2015-03-04"))
    with pytest.raises(InputError, match="in use"):
        records.add_person(Person("007"))
    records.edit_person("007", name="Bé", birth_date="")
    assert records.people("be") == [Person("007", "Bé")]


@pytest.mark.parametrize(
    "fields", [[""], ["a\nb"], ["x" * 65], ["1", "", "4/3/2015"], ["1", "", "2999-01-01"]]
)
def test_bad_details(fields):
    with pytest.raises(InputError):
        Person(*fields)


@pytest.mark.parametrize(
    "content",
    [
        "Class 3B\nStudent ID;Surname;First name;Date of birth;Class\n007;Bé;A;04.03.2015;3B\n",
        "id,name,surname,dob,group\n007,A,Bé,2015-03-04,3B\n",
        "id,name,last name,dob,group\n007,A Bé,Bé,2015-03-04,3B\n007,A Bé,Bé,2015-03-04,3B\n",
    ],
)
def test_a_list_as_a_school_saves_it(content):
    assert parse_people(content.encode("cp1252"), "list") == [Person("007", "A Bé", "2015-03-04", "3B")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2,B,01/02/2015", "row 3: birth_date '01/02/2015' is ambiguous"),
        ("1,B,", "row 3: the ID 1 is also in row 2"),
        ("Class 5A,,", "row 3: 'Class 5A' looks like a title"),
        (",B,", "row 3: a person's ID"),
        ("007,Other,", "has the name Known in the records but Other"),
    ],
)
def test_a_list_comes_in_whole_or_not_at_all(cli, records, tmp_path, rows, message):
    records.add_person(Person("007", "Known"))
    path = tmp_path / "list.csv"
    path.write_text(f"id,name,born\n1,A,\n{rows}\n")
    code, _, error = cli("people", "import", path)
    assert code == 1 and message in error
    assert records.people() == [Person("007", "Known")]


def test_a_list_names_those_who_were_only_numbers(cli, records, store, tmp_path):
    store(person="007")
    records.edit_person("007", notes="kept")
    path = tmp_path / "list.csv"
    path.write_text("id,name,born,notes\n007,A,01/02/2015,\n8,B,,\n")
    counts = [json.loads(cli("people", "import", path, "--date-order", "dmy", "--json")[1]) for _ in range(2)]
    assert [list(count.values()) for count in counts] == [[1, 1, 0], [0, 0, 2]]
    shown = json.loads(cli("people", "show", "007", "--json")[1])
    assert (shown["birth_date"], shown["notes"], len(shown["tests"])) == ("2015-02-01", "kept", 1)


def test_deleting_leaves_no_bytes(cli, records, store):
    records.add_person(Person("gone-id", "gone-old-name", "1961-07-19", notes="gone-note " * 900))
    records.import_people(Person(f"P-{number}", f"g{number}") for number in range(500))
    records.edit_person("gone-id", name="gone-name")
    store(["gone-answer"], "gone-id", settings={"note": "gone-setting"})
    kept = store([10], "P-1")
    assert cli("people", "delete", "gone-id", "--yes")[0] == 0
    left = b"".join(path.read_bytes() for path in records.path.parent.iterdir())
    assert b"gone-" not in left and b"1961-07-19" not in left
    assert [test.id for test in records.tests()] == [kept]


def test_names_cannot_steer_the_terminal(cli):
    assert cli("people", "add", "007", "--name", "[bold]A[/x] \x1b[2J\u202e")[0] == 0
    output = cli("people", "list", "a")[1] + cli("people", "show", "007")[1]
    assert output.count("[bold]A[/x]") == 2 and not set(output) & set("\x1b\u202e")


def test_an_import_says_what_it_did_not_find(cli, tmp_path):
    path = tmp_path / "list.csv"
    path.write_text("id,Nom,DOB\n007,A,2015-03-04\n")
    assert "No name was read" in cli("people", "import", path)[2]
