"""Finds a table's separator, header and merged cells, for documents and datasets alike."""
