"""Lists a user's conversations. They are read from their runs, so no kill can leave the two out of step."""

from typing import NamedTuple

from ...common.database import Store

_TITLE_LENGTH = 200
# A fork, or a block that was tried alone, carries its first run's conversation, but was never said in it.
_TURNS = "user = :user AND flow_name = :flow AND forked_from IS NULL"
_ONE = f"{_TURNS} AND conversation = :conversation"


class Listed(NamedTuple):
    id: str
    first_message: str
    last_started_at: float
    is_waiting: bool


class Conversations:
    def __init__(self, store: Store) -> None:
        self._store = store

    def of(self, user: str, flow: str) -> list[Listed]:
        """Return the user's conversations with this flow, starting with the one that has the newest turn."""
        query = f"""
            SELECT ends.conversation, substr(oldest.message, 1, {_TITLE_LENGTH}), newest.started_at, newest.status
            FROM (
                SELECT conversation, min(number) AS first, max(number) AS last FROM runs
                WHERE {_TURNS} AND conversation IS NOT NULL GROUP BY conversation
            ) AS ends
            JOIN runs AS oldest ON oldest.number = ends.first JOIN runs AS newest ON newest.number = ends.last
            ORDER BY ends.last DESC"""
        with self._store.reading() as database:
            rows = database.execute(query, {"user": user, "flow": flow})
            return [Listed(key, message, at, status == "waiting") for key, message, at, status in rows]

    def turns(self, user: str, flow: str, conversation: str, most: int, before: str | None = None) -> list[str]:
        """Return the ids of a conversation's newest runs, or of those before a given run, oldest first."""
        earlier = "AND number < (SELECT number FROM runs WHERE id = :before)" if before else ""
        query = f"SELECT id FROM runs WHERE {_ONE} {earlier} ORDER BY number DESC LIMIT :most"
        names = {"user": user, "flow": flow, "conversation": conversation, "most": most, "before": before}
        with self._store.reading() as database:
            return [run for (run,) in database.execute(query, names)][::-1]

    def has_turn(self, user: str, flow: str, conversation: str, run: str) -> bool:
        names = {"user": user, "flow": flow, "conversation": conversation, "run": run}
        with self._store.reading() as database:
            return bool(database.execute(f"SELECT 1 FROM runs WHERE id = :run AND {_ONE}", names).fetchone())

    def traces(self, user: str, conversation: str | None = None) -> list[str]:
        """Return every run that holds words of one conversation, or of all the user's: the turns, and their forks."""
        query = "SELECT id FROM runs WHERE user = :user AND (:conversation IS NULL OR conversation = :conversation)"
        with self._store.reading() as database:
            return [run for (run,) in database.execute(query, {"user": user, "conversation": conversation})]
