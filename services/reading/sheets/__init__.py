"""Reads spreadsheets, for documents and datasets alike."""
