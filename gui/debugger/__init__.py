"""Shows the timeline, pauses, run history, forks and comparisons."""
