"""Stores digests of what was said, which lead a caller who names no conversation back to the run that replied."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from ...common.database import Store


class ReplyDigests(NamedTuple):
    """Holds the digests by which a reply is found."""

    # Both cover the caller. The first also covers all of the words, and the second only the last turn's.
    history: str
    last_turn: str
    # This has one digest for each turn's files, separated by commas. A turn with no files has an empty one.
    files: str
    # This covers the rest that was sent, such as system messages.
    context: str


class KnownReply(NamedTuple):
    run: str
    # This many of the run's questions had been answered when the reply began.
    answers: int
    conversation: str
    files: str
    context: str
    # This is a digest of all that the next message would go on from.
    state: str
    # These say whether the reply ended with a question for the caller, and whether that may still be open.
    asks: bool
    may_be_open: bool


class Replies:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, said: ReplyDigests, run: str, answers: int, state: str, *, asks: bool) -> None:
        with self._store.inserting() as database:
            database.execute(
                "INSERT INTO replies (history, last_turn, files, context, run, answers, state, asks)"
                " SELECT ?, ?, ?, ?, number, ?, ?, ? FROM runs WHERE id = ?"
                " AND NOT EXISTS (SELECT 1 FROM replies WHERE run = number AND answers = ?)",
                [*said, answers, state, asks, run, answers],
            )
            # Two that are alike in everything are enough to tell that there are several.
            database.execute(
                "DELETE FROM replies WHERE rowid IN (SELECT rowid FROM replies WHERE NOT asks"
                " AND (history, files, context, state) = (?, ?, ?, ?) ORDER BY rowid DESC LIMIT -1 OFFSET 2)",
                [said.history, said.files, said.context, state],
            )

    def matching(self, part: Literal["history", "last_turn"], said: ReplyDigests) -> list[KnownReply]:
        """Return the replies whose digest of this part matches, oldest first."""
        query = f"""
            SELECT id, answers, conversation, files, context, state, asks, asks AND status = 'waiting' AND NOT withdrawn
            FROM replies JOIN runs ON number = run WHERE {part} = ? ORDER BY replies.rowid"""
        with self._store.reading() as database:
            return list(map(KnownReply._make, database.execute(query, [getattr(said, part)])))

    def withdraw(self, replies: Iterable[KnownReply]) -> None:
        """Withdraw the replies' questions, so that they cannot be answered in a chat."""
        query = "UPDATE replies SET withdrawn = 1 WHERE run = (SELECT number FROM runs WHERE id = ?) AND answers = ?"
        with self._store.inserting() as database:
            database.executemany(query, [(reply.run, reply.answers) for reply in replies])
