"""Stored tests as CSV, JSON or FHIR. CSV and JSON name a person by ID alone."""

from collections.abc import Iterator, Sequence
from typing import Any

from tonebox.files import csv_text, json_text
from tonebox.kinds import kind_named
from tonebox.records import Record
from tonebox.reports import notices_for
from tonebox_shared.checks import one_of
from tonebox_shared.errors import InputError

FORMATS = ("csv", "json", "fhir")
UNNAMED_PREFIX = "test-"  # with the number of the test, the listener of one that has no person
_JSON_FORMAT = 1
# `listener` and `run` are what the analysis commands group a file by.
_COLUMNS = ("test", "kind", "listener", "run", "date", "status", "simulated", "trial")


def export_text(records: Sequence[Record], format_name: str) -> str:
    """The content of an export in one of FORMATS, to be written as UTF-8."""
    if one_of("format", format_name, FORMATS) == "csv":
        return csv_text((row for record in records for row in _rows(record)), _COLUMNS)
    if format_name == "json":
        return json_text({"format": _JSON_FORMAT, "tests": [_fields(record) for record in records]}) + "\n"
    return json_text(_fhir(records)) + "\n"


def _rows(record: Record) -> Iterator[dict[str, Any]]:
    shared = {
        "test": record.id,
        "kind": record.kind,
        "listener": record.person or f"{UNNAMED_PREFIX}{record.id}",
        "run": record.id,
        "date": record.started_at[:10],
        "status": record.status,
        "simulated": record.simulated,
    }
    for number, row in enumerate(kind_named(record.kind).rows(record), 1):
        yield shared | {"trial": number} | row


def _fields(record: Record) -> dict[str, Any]:
    return {
        "id": record.id,
        "kind": record.kind,
        "person": record.person,
        "started_at": record.started_at,
        "place": record.place,
        "status": record.status,
        "simulated": record.simulated,
        "notices": notices_for(record),
        "result": kind_named(record.kind).summary(record),
        "settings": record.settings,
        "box": record.box,
        "calibration": record.calibration and record.calibration.fields(),
        "trials": [vars(trial) for trial in record.trials],
    }


def _fhir(records: Sequence[Record]) -> dict[str, Any]:
    for record in records:
        if record.kind != "audiogram":
            raise InputError(
                f"FHIR is for audiograms, and test {record.id} is {record.kind}: use csv or json"
            )
    from tonebox.audiometry.fhir import bundle

    bundles = [bundle(record) for record in records]
    if len(bundles) == 1:
        return bundles[0]
    return {"resourceType": "Bundle", "type": "collection", "entry": [{"resource": one} for one in bundles]}
