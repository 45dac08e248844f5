"""The records: people and their tests, in one SQLite file that only its owner can read."""

from tonebox.records.backups import back_up, restore
from tonebox.records.database import home_folder
from tonebox.records.model import FinishedTest, Listing, Person, Record, Trial
from tonebox.records.store import Records

__all__ = [
    "FinishedTest",
    "Listing",
    "Person",
    "Record",
    "Records",
    "Trial",
    "back_up",
    "home_folder",
    "restore",
]
