"""Records runs in SQLite."""
