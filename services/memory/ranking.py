"""Finds, in a memory too large to be shown whole, the facts that bear on a question."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..search.hybrid import QueryEmbedding, Search
from ..search.terms import terms
from .facts import COLUMNS, Fact

if TYPE_CHECKING:
    from sqlite_utils import Database


_CANDIDATES, _MAX_TERMS, _MAX_QUESTION_LENGTH = 200, 32, 4000
# The best match by words scores this much, and the similarity of embeddings adds up to 1.
_WORDS = 0.3
# Each further fact costs reading time, so those far behind the best are left out.
_SHARE_OF_BEST = 0.4
# A change is often told in other words than the question's, and is closer to the fact that it changes.
_FOLLOWED, _FOLLOWERS = 2, 2


class FactRanking:
    def __init__(self, database: Database, search: Search, user: str) -> None:
        self._database, self._search, self._user = database, search, user

    def relevant(self, question: str, embedding: QueryEmbedding | None) -> list[Fact]:
        """Return the relevant facts, best first. A fact that was told several times appears as its latest telling."""
        scores = self._scores(question, embedding)
        least = _SHARE_OF_BEST * max(scores.values(), default=0)
        ranked = self._ranked({fact: score for fact, score in scores.items() if score >= least})
        # Followers rank just behind the fact that they follow, so that no weaker match takes their place.
        led = [each for fact in ranked[:_FOLLOWED] for each in (fact, *self._followers(fact, embedding))]
        latest: dict[str, Fact] = {}
        for fact in (*led, *ranked[_FOLLOWED:]):
            latest[fact.text] = max(latest.get(fact.text, fact), fact, key=lambda told: told.age_order)
        return list(latest.values())

    def _followers(self, fact: Fact, embedding: QueryEmbedding | None) -> list[Fact]:
        own = embedding and self._search.query_embedding(self._user, fact.id, embedding.embedder)
        later = (other for other in self._ranked(self._scores(fact.text, own)) if other.age_order > fact.age_order)
        return [other for other in later if other.text != fact.text][:_FOLLOWERS]

    def _scores(self, text: str, embedding: QueryEmbedding | None) -> dict[int, float]:
        scores = self._by_words(list(dict.fromkeys(terms(text[:_MAX_QUESTION_LENGTH])))[:_MAX_TERMS])
        for fact, (closeness,) in self._search.closeness(self._user, embedding, _best(scores)).items():
            scores[fact] = scores.get(fact, 0) + max(closeness, 0)
        return {fact: scores[fact] for fact in _best(scores) if scores[fact] > 0}

    def _by_words(self, words: list[str]) -> dict[int, float]:
        """Score facts by the words that they have. A rare word counts for more than a common one.

        BM25 is not used: it gives no weight to a word that half of a small memory has, and it favours a short old fact
        over the longer one that replaced it.
        """
        scores = defaultdict[int, float](float)
        # Each word finds only its newest facts, so an old one that has them all is looked for as well.
        complete = self._search.having(self._database, self._user, words) if words[1:] else []
        for word in words:
            facts = {*self._search.having(self._database, self._user, [word]), *complete}
            for fact in facts:
                scores[fact] += len(facts) ** -0.5
        best = max(scores.values(), default=1.0)
        return {fact: _WORDS * score / best for fact, score in scores.items()}

    def _ranked(self, scores: dict[int, float]) -> list[Fact]:
        return sorted(self._loaded(scores), key=lambda fact: (round(scores[fact.id], 6), fact.age_order), reverse=True)

    def _loaded(self, ids: Iterable[int]) -> list[Fact]:
        query = f"SELECT {COLUMNS} FROM facts WHERE id IN (SELECT value FROM json_each(?)) AND +user = ?"
        return [Fact(*row) for row in self._database.execute(query, [str(list(ids)), self._user])]


def _best(scores: dict[int, float]) -> list[int]:
    return sorted(scores, key=lambda fact: (scores[fact], fact))[-_CANDIDATES:]
