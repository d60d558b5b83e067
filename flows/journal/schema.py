"""The journal's tables. Migrations are only ever appended."""

from sqlite_utils import Database


def m001_first_tables(database: Database) -> None:
    for statement in [
        "\n        CREATE TABLE runs (\n            number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, flow TEXT NOT NULL,\n            flow_name TEXT NOT NULL, request TEXT NOT NULL, message TEXT NOT NULL, user TEXT NOT NULL,\n            started_at REAL NOT NULL, forked_from TEXT, fork_step INTEGER, owner TEXT,\n            status TEXT NOT NULL, output TEXT NOT NULL DEFAULT '', results TEXT NOT NULL DEFAULT '{}',\n            error_block TEXT, error TEXT, seconds REAL NOT NULL DEFAULT 0\n        )",
        "\n        CREATE TABLE steps (\n            run INTEGER, step INTEGER, block TEXT NOT NULL, event TEXT NOT NULL, cause INTEGER, via TEXT,\n            parent INTEGER, inputs TEXT NOT NULL, writers TEXT NOT NULL, environment TEXT NOT NULL,\n            start_tick INTEGER NOT NULL, start_time REAL NOT NULL,\n            status TEXT NOT NULL, outcome TEXT, source TEXT, end_tick INTEGER, end_time REAL,\n            PRIMARY KEY (run, step)\n        ) WITHOUT ROWID",
        "\n        CREATE TABLE effects (\n            run INTEGER, step INTEGER, position INTEGER, kind TEXT NOT NULL, request TEXT NOT NULL,\n            digest TEXT NOT NULL, start_time REAL NOT NULL, reused INTEGER NOT NULL,\n            result TEXT, error TEXT, billed_as TEXT, tokens_in INTEGER, tokens_out INTEGER, end_time REAL,\n            PRIMARY KEY (run, step, position)\n        ) WITHOUT ROWID",
        "\n        CREATE TABLE scopes (\n            run INTEGER, step INTEGER, path TEXT, flow TEXT NOT NULL, PRIMARY KEY (run, step, path)\n        ) WITHOUT ROWID",
        "\n        CREATE TABLE blobs (hash TEXT PRIMARY KEY, content TEXT NOT NULL)",
        "\n        CREATE TABLE run_blobs (run INTEGER, hash TEXT, PRIMARY KEY (run, hash)) WITHOUT ROWID",
        "\n        CREATE INDEX run_blobs_by_hash ON run_blobs (hash)\n    ",
    ]:
        database.execute(statement)


MIGRATIONS = [m001_first_tables]
