"""The lab's table: rows with their results, the source beside a row, review, and keeping it running."""
