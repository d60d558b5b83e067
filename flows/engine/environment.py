"""Defines the environment, which reaches every block with no wire. It is immutable, and travels with events."""

from dataclasses import dataclass, field

from ..values.json_values import Values


@dataclass(frozen=True, slots=True)
class Environment:
    values: Values = field(default_factory=dict)
    # This holds the step that added each key, so that a join can tell an addition from what a branch only carried.
    added_by: dict[str, int] = field(default_factory=dict)

    def adding(self, additions: Values, step: int) -> "Environment":
        return Environment(self.values | additions, self.added_by | dict.fromkeys(additions, step))

    def merged(self, other: "Environment") -> "Environment":
        """Return both branches' additions. Lists are joined; of two other values, the later step's is kept."""
        if other is self:
            return self
        values, added_by = dict(self.values), dict(self.added_by)
        for key, theirs in other.values.items():
            ours, their_step = values.get(key), other.added_by.get(key, 0)
            if isinstance(ours, list) and isinstance(theirs, list):
                values[key] = ours + [item for item in theirs if item not in ours]
            elif key not in values or their_step > added_by.get(key, 0):
                values[key] = theirs
            added_by[key] = max(their_step, added_by.get(key, 0))
        return Environment(values, added_by)
