"""Spreadsheets, read once for documents and datasets alike."""
