"""The SQLite record of runs."""
