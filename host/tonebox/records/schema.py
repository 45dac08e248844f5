"""The stored format. A change is a new step at the end, and a new fixture in the tests."""

APPLICATION_ID = 0x544F4E45  # "TONE"

# Step n takes a file from version n to n + 1.
MIGRATIONS: list[list[str]] = [
    [
        f"PRAGMA application_id = {APPLICATION_ID}",
        """CREATE TABLE people (
            id TEXT PRIMARY KEY,
            name TEXT NOT NULL,
            birth_date TEXT,
            group_name TEXT NOT NULL,
            notes TEXT NOT NULL,
            search_text TEXT NOT NULL
        )""",
        "CREATE INDEX people_by_search_text ON people (search_text, id)",
        # AUTOINCREMENT, so that the number on a printed report is never given to another test.
        """CREATE TABLE tests (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            kind TEXT NOT NULL,
            person TEXT REFERENCES people (id) ON DELETE CASCADE ON UPDATE CASCADE,
            started_at TEXT NOT NULL,
            status TEXT NOT NULL,
            settings TEXT NOT NULL,
            box TEXT NOT NULL,
            calibration TEXT NOT NULL,
            simulated INTEGER NOT NULL,
            place TEXT NOT NULL
        )""",
        "CREATE INDEX tests_by_person ON tests (person)",
        "CREATE INDEX tests_by_day ON tests (substr(started_at, 1, 10))",
        """CREATE TABLE trials (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            test INTEGER NOT NULL REFERENCES tests (id) ON DELETE CASCADE,
            tone INTEGER,
            stimulus TEXT NOT NULL,
            answer TEXT NOT NULL,
            response TEXT NOT NULL,
            status TEXT NOT NULL
        )""",
        "CREATE INDEX trials_by_test ON trials (test, status)",
        # Outlives the tests, so that a deleted person's results do not come back at the next sync.
        "CREATE TABLE imported (digest BLOB PRIMARY KEY) WITHOUT ROWID",
    ],
]
