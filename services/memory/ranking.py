"""Chooses the few facts that bear on a question."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from .facts import COLUMNS, Fact
from .questions import CORRECTING, Question, household_in
from .search import Meaning, Search
from .terms import terms

if TYPE_CHECKING:
    from sqlite_utils import Database


# The best match by words scores 1, and closeness in meaning adds up to 1. The question's kind adds enough to break
# near ties, and too little to bury a fact that was sorted wrongly.
_KIND_BONUS, _DAY_BONUS, _WEAK_WORD = 0.15, 1.0, 0.3
# With no keyword shared, a fact must be this close to the whole question, and this close to its keywords alone.
_CLOSE, _CLOSE_TO_KEYWORDS = 0.31, 0.21
# A small model is misled by the also-rans, so those far behind the best are left out.
_SHARE_OF_BEST = 0.4
_CANDIDATES = 200
# A change is often told in other words than the question's, and is closer to the fact that it changes.
_FOLLOWED, _FOLLOWERS, _CLOSE_TO_FACT, _SHARED_WORD, _SHARE_OF_CLOSEST = 2, 2, 0.14, 0.25, 0.7
# What puts right the thing that was just said need share nothing with it.
_CORRECTED_WITHIN_SECONDS = 600


@dataclass(frozen=True)
class Recalled:
    # Oldest first.
    facts: list[Fact]
    # False if they are only the newest of the question's kind, or there are none.
    relevant: bool


class Ranking:
    def __init__(self, database: Database, search: Search, user: str, question: Question) -> None:
        self._database, self._search, self._user, self._question = database, search, user, question

    def best(self, kind: str | None, limit: int, meaning: Meaning | None) -> Recalled:
        question = self._question
        scores, with_keyword = self._by_words()
        on_day = self._on_the_days()
        closeness = self._search.closeness(self._user, meaning, sorted(scores, key=scores.__getitem__)[-_CANDIDATES:])
        close = {fact for fact, (whole, keys) in closeness.items() if whole >= _CLOSE and keys >= _CLOSE_TO_KEYWORDS}
        relevant = with_keyword | close if question.keywords else on_day if question.days else scores.keys() | close
        if question.days and question.keywords and question.about_user:
            relevant |= on_day
        for fact in relevant:
            scores[fact] += max(closeness.get(fact, [0])[0], 0) + _DAY_BONUS * (fact in on_day)
        shortlist = sorted(relevant, key=lambda fact: (scores[fact], fact))[-_CANDIDATES - limit :]
        facts = self._about_the_right_person(self._loaded(shortlist), close - with_keyword)
        if not facts:
            asks_for_anything = not question.keywords and not question.days and question.about_user
            facts = self._newest(kind, limit) if asks_for_anything or (meaning is None and not question.days) else []
            return Recalled(self._current(facts, limit), asks_for_anything and bool(facts))
        for fact in facts:
            scores[fact.id] += _KIND_BONUS * (fact.kind == kind)
        facts.sort(key=lambda fact: (round(scores[fact.id], 6), fact.age_order), reverse=True)
        least = 0 if question.wants_all else _SHARE_OF_BEST * scores[facts[0].id]
        facts = [fact for fact in facts if scores[fact.id] >= least]
        # They rank just behind the fact that they follow, so that no also-ran takes their place.
        led = [each for fact in facts[:_FOLLOWED] for each in (fact, *self._followers(fact, meaning))]
        return Recalled(self._current([*led, *facts[_FOLLOWED:]], limit), True)

    def _followers(self, fact: Fact, meaning: Meaning | None) -> list[Fact]:
        """The later facts that bear most on this one."""
        search, scores = self._search, defaultdict[int, float](float)
        for word in dict.fromkeys(terms(fact.text)[:_CANDIDATES]):
            others = [other for other in search.having(self._database, self._user, [word]) if other != fact.id]
            for other in others:
                scores[other] = max(scores[other], _SHARED_WORD / len(others))
        own = meaning and search.meaning_of(self._user, fact.id, meaning.embedder)
        for other, (closeness,) in search.closeness(self._user, own, scores).items():
            scores[other] += closeness
        close = self._loaded(other for other, score in scores.items() if score >= _CLOSE_TO_FACT)
        later = [other for other in close if other.age_order > fact.age_order]
        later.sort(key=lambda other: (round(scores[other.id], 6), other.age_order), reverse=True)
        closest = [other for other in later[:_FOLLOWERS] if scores[other.id] >= _SHARE_OF_CLOSEST * scores[later[0].id]]
        return [*self._correction_of(fact), *closest]

    def _correction_of(self, fact: Fact) -> list[Fact]:
        told = fact.age_order[0]
        query = f"SELECT {COLUMNS} FROM facts WHERE user = ? AND told BETWEEN ? AND ? AND (told, id) > (?, ?)"
        found = [self._user, told, told + _CORRECTED_WITHIN_SECONDS, *fact.age_order]
        rows = self._database.execute(f"{query} ORDER BY told, id LIMIT 1", found)
        return [following for row in rows if CORRECTING.search((following := Fact(*row)).text)]

    def _by_words(self) -> tuple[defaultdict[int, float], set[int]]:
        """A rare word counts for more than a common one.

        BM25 is not used: it gives no weight to a word that half of a small memory has, and it favours a short old
        fact over the longer one that replaced it.
        """
        question, scores, with_keyword = self._question, defaultdict[int, float](float), set[int]()
        # Each word finds only its newest facts, so an old one that has them all is looked for as well.
        complete = self._search.having(self._database, self._user, question.keywords) if question.keywords[1:] else []
        for word in question.words:
            facts, is_key = set(self._search.having(self._database, self._user, [word])), word in question.keywords
            weight = (1 if is_key else _WEAK_WORD) / max(len(facts), 1) ** 0.5
            for fact in facts.union(complete) if is_key else facts:
                scores[fact] += weight
            with_keyword |= facts if is_key else set()
        best = max(scores.values(), default=1.0)
        return defaultdict(float, {fact: score / best for fact, score in scores.items()}), with_keyword | {*complete}

    def _on_the_days(self) -> set[int]:
        if not (days := self._question.days):
            return set()
        # A fact about "last year" is no answer about one day of it.
        earliest = date.fromordinal(max(days[0].toordinal() - 6, 1))
        rows = self._database.execute(
            "SELECT id FROM facts WHERE user = ? AND first_day BETWEEN ? AND ? AND last_day >= ?"
            " ORDER BY first_day DESC LIMIT ?",
            [self._user, str(earliest), str(days[1]), str(days[0]), _CANDIDATES],
        )
        return {row[0] for row in rows}

    def _loaded(self, ids: Iterable[int]) -> list[Fact]:
        query = f"SELECT {COLUMNS} FROM facts WHERE id IN (SELECT value FROM json_each(?)) AND +user = ?"
        return [Fact(*row) for row in self._database.execute(query, [str(list(ids)), self._user])]

    def _about_the_right_person(self, facts: list[Fact], only_by_meaning: set[int]) -> list[Fact]:
        if not (wanted := self._question.household):
            return facts
        named = {fact: household_in(fact.text) for fact in facts}
        # A fact that names nobody may still be about them: "Lena lives in Oslo" is once Lena is the sister, and one
        # about a beagle is close to a question about the dog for no other reason.
        known = any(wanted & found for found in named.values())
        return [
            fact
            for fact, found in named.items()
            if wanted & found or (not found and (known or fact.id in only_by_meaning))
        ]

    def _newest(self, kind: str | None, limit: int) -> list[Fact]:
        query = f"SELECT {COLUMNS} FROM facts WHERE user = ? {{}} ORDER BY id DESC LIMIT ?"
        rows = self._database.execute(query.format("AND kind = ?"), [self._user, kind, limit]).fetchall()
        return [Fact(*row) for row in [*rows, *self._database.execute(query.format(""), [self._user, limit])]]

    def _current(self, ranked: list[Fact], limit: int) -> list[Fact]:
        """A replaced fact gives its place to the one that replaced it, and a repeated one to its later telling."""
        chosen: dict[str, Fact] = {}
        for fact in ranked:
            if fact.replaced_by and not self._question.wants_all:
                fact = next(iter(self._loaded([fact.replaced_by])), fact)
            if (text := fact.text.casefold()) in chosen or len(chosen) < limit:
                chosen[text] = max(chosen.get(text, fact), fact, key=lambda told: told.age_order)
        return sorted(chosen.values(), key=lambda fact: fact.age_order)
