"""Defines the journal's tables. Migrations are only ever appended."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

from .packing import Unpacker, references_in

if TYPE_CHECKING:
    from sqlite_utils import Database


_FIRST_TABLES = (
    """CREATE TABLE runs (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, flow TEXT NOT NULL,
        flow_name TEXT NOT NULL, request TEXT NOT NULL, message TEXT NOT NULL, user TEXT NOT NULL,
        started_at REAL NOT NULL, forked_from TEXT, fork_step INTEGER, owner TEXT,
        status TEXT NOT NULL, output TEXT NOT NULL DEFAULT '', results TEXT NOT NULL DEFAULT '{}',
        error_block TEXT, error TEXT, seconds REAL NOT NULL DEFAULT 0
    )""",
    """CREATE TABLE steps (
        run INTEGER, step INTEGER, block TEXT NOT NULL, event TEXT NOT NULL, cause INTEGER, via TEXT,
        parent INTEGER, inputs TEXT NOT NULL, writers TEXT NOT NULL, environment TEXT NOT NULL,
        start_tick INTEGER NOT NULL, start_time REAL NOT NULL,
        status TEXT NOT NULL, outcome TEXT, source TEXT, end_tick INTEGER, end_time REAL,
        PRIMARY KEY (run, step)
    ) WITHOUT ROWID""",
    """CREATE TABLE effects (
        run INTEGER, step INTEGER, position INTEGER, kind TEXT NOT NULL, request TEXT NOT NULL,
        digest TEXT NOT NULL, start_time REAL NOT NULL, reused INTEGER NOT NULL,
        result TEXT, error TEXT, billed_as TEXT, tokens_in INTEGER, tokens_out INTEGER, end_time REAL,
        PRIMARY KEY (run, step, position)
    ) WITHOUT ROWID""",
    """CREATE TABLE scopes (
        run INTEGER, step INTEGER, path TEXT, flow TEXT NOT NULL, PRIMARY KEY (run, step, path)
    ) WITHOUT ROWID""",
    "CREATE TABLE blobs (hash TEXT PRIMARY KEY, content TEXT NOT NULL)",
    "CREATE TABLE run_blobs (run INTEGER, hash TEXT, PRIMARY KEY (run, hash)) WITHOUT ROWID",
    "CREATE INDEX run_blobs_by_hash ON run_blobs (hash)",
)


def _m001_first_tables(database: Database) -> None:
    for statement in _FIRST_TABLES:
        database.execute(statement)


def _m002_attached_files(database: Database) -> None:
    database.execute("CREATE TABLE run_files (run INTEGER, hash TEXT, PRIMARY KEY (run, hash)) WITHOUT ROWID")
    database.execute("CREATE INDEX run_files_by_hash ON run_files (hash)")


def _m003_effects_in_doubt(database: Database) -> None:
    """Add `repeatable` and `unsure`. In existing rows, only the built-in blocks' harmless kinds are repeatable."""
    database.execute("ALTER TABLE effects ADD COLUMN repeatable INTEGER NOT NULL DEFAULT 0")
    database.execute("ALTER TABLE effects ADD COLUMN unsure INTEGER NOT NULL DEFAULT 0")
    database.execute(
        "UPDATE effects SET repeatable = 1 WHERE kind IN ('model', 'clock', 'random', 'spending', 'http', 'tool',"
        " 'page', 'search', 'read', 'index', 'retrieve', 'recall', 'remember', 'forget', 'catalogue', 'shortlist',"
        " 'expert')"
    )
    database.execute("UPDATE effects SET unsure = 1 WHERE NOT repeatable AND error LIKE '%It may have taken effect.'")


def _m004_feedback_and_conversations(database: Database) -> None:
    """Add feedback and conversations. Existing runs name theirs only in their request, and so are not listed."""
    database.execute("ALTER TABLE runs ADD COLUMN rating TEXT")
    database.execute("ALTER TABLE runs ADD COLUMN comment TEXT NOT NULL DEFAULT ''")
    database.execute("ALTER TABLE runs ADD COLUMN conversation TEXT")
    database.execute("CREATE INDEX runs_by_conversation ON runs (user, conversation)")


def _m005_replies_by_history(database: Database) -> None:
    database.execute("CREATE TABLE replies (history TEXT NOT NULL, run INTEGER NOT NULL, answers INTEGER NOT NULL)")
    database.execute("CREATE INDEX replies_by_history ON replies (history)")
    database.execute("CREATE INDEX replies_by_run ON replies (run)")


def _m006_sources_and_shelves(database: Database) -> None:
    """Add a run's `source`, which is its flow's file, and its `shelf`, the namespace of its isolated memory."""
    database.execute("ALTER TABLE runs ADD COLUMN source TEXT")
    database.execute("ALTER TABLE runs ADD COLUMN shelf TEXT")
    database.execute("CREATE INDEX runs_by_shelf ON runs (shelf) WHERE shelf IS NOT NULL")

    def stored(key: str) -> str:
        return database.execute("SELECT content FROM blobs WHERE hash = ?", [key]).fetchone()[0]

    for number, cell in database.execute("SELECT number, request FROM runs").fetchall():
        with suppress(ValueError, TypeError, LookupError):  # A damaged run must not keep the others from opening.
            if (request := Unpacker(stored).value(cell))["isolated"]:
                shelf = request.get("shelf") or request["id"]
                database.execute("UPDATE runs SET shelf = ? WHERE number = ?", [shelf, number])


def _m007_rows_of_batches(database: Database) -> None:
    database.execute(
        """CREATE TABLE row_tries (
            row TEXT NOT NULL, run TEXT NOT NULL, flow_name TEXT NOT NULL, flow_file TEXT NOT NULL,
            version TEXT NOT NULL, models TEXT NOT NULL, dataset TEXT NOT NULL, given TEXT NOT NULL,
            cells TEXT NOT NULL, may_have_acted INTEGER NOT NULL
        )"""
    )
    for column in ("row", "run", "flow_name", "flow_file", "version"):
        database.execute(f"CREATE INDEX row_tries_by_{column} ON row_tries ({column})")


def _m008_what_tells_replies_apart(database: Database) -> None:
    """Add what tells replies apart. An existing reply's files are unknown, and its run stands in for its state."""
    for column in ("last_turn", "files", "context", "state"):
        database.execute(f"ALTER TABLE replies ADD COLUMN {column} TEXT NOT NULL DEFAULT ''")
    database.execute("ALTER TABLE replies ADD COLUMN asks INTEGER NOT NULL DEFAULT 1")
    database.execute("ALTER TABLE replies ADD COLUMN withdrawn INTEGER NOT NULL DEFAULT 0")
    database.execute("UPDATE replies SET state = run")
    database.execute(
        "UPDATE replies SET asks = 0 WHERE run IN (SELECT number FROM runs WHERE status = 'done')"
        " AND answers = (SELECT max(answers) FROM replies AS other WHERE other.run = replies.run)"
    )
    database.execute("CREATE INDEX replies_by_last_turn ON replies (last_turn)")


def _m009_requests_and_usage(database: Database) -> None:
    database.execute(
        """CREATE TABLE requests (
            number INTEGER PRIMARY KEY, key TEXT, content TEXT NOT NULL, run TEXT, answers INTEGER NOT NULL,
            retries INTEGER NOT NULL, delivered INTEGER NOT NULL, at REAL NOT NULL
        )"""
    )
    for columns in ("key, at", "content", "run"):
        database.execute(f"CREATE INDEX requests_by_{columns.partition(',')[0]} ON requests ({columns})")
    database.execute(
        """CREATE TABLE usage (
            flow TEXT, user TEXT, hour INTEGER, messages INTEGER NOT NULL, tokens INTEGER NOT NULL,
            PRIMARY KEY (flow, user, hour)
        ) WITHOUT ROWID"""
    )
    database.execute("CREATE INDEX usage_by_hour ON usage (hour)")


def _m010_cost_of_each_call(database: Database) -> None:
    database.execute("ALTER TABLE effects ADD COLUMN cost REAL")


def _m011_calls_by_request(database: Database) -> None:
    database.execute("CREATE INDEX calls_by_request ON effects (digest) WHERE billed_as IS NOT NULL")
    database.execute("CREATE INDEX waiting_runs ON runs (status) WHERE status = 'waiting'")


def _m012_corrected_cells(database: Database) -> None:
    database.execute(
        """CREATE TABLE corrections (
            row TEXT, given TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (row, given, name)
        ) WITHOUT ROWID"""
    )


def _m013_codes_of_failures(database: Database) -> None:
    database.execute("ALTER TABLE runs ADD COLUMN error_code TEXT NOT NULL DEFAULT ''")
    database.execute(
        "UPDATE runs SET error_code = 'held back' WHERE error LIKE '%It has no stub, so nothing was sent.'"
    )


def _m014_blobs_within_blobs(database: Database) -> None:
    database.execute("ALTER TABLE blobs ADD COLUMN uses INTEGER NOT NULL DEFAULT 0")
    uses = Counter[str]()
    for (content,) in database.execute("SELECT content FROM blobs"):
        with suppress(ValueError):  # A damaged run must not keep the others from opening.
            uses.update(references_in(content))
    database.conn.executemany("UPDATE blobs SET uses = ? WHERE hash = ?", [(n, key) for key, n in uses.items()])


MIGRATIONS = [
    _m001_first_tables,
    _m002_attached_files,
    _m003_effects_in_doubt,
    _m004_feedback_and_conversations,
    _m005_replies_by_history,
    _m006_sources_and_shelves,
    _m007_rows_of_batches,
    _m008_what_tells_replies_apart,
    _m009_requests_and_usage,
    _m010_cost_of_each_call,
    _m011_calls_by_request,
    _m012_corrected_cells,
    _m013_codes_of_failures,
    _m014_blobs_within_blobs,
]
