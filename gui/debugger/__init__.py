"""Timeline, pauses, run history, forks and comparisons."""
