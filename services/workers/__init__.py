"""Worker processes, for work that may crash, hang or use too much memory: how they start, are limited and end."""
