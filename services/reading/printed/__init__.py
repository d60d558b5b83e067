"""Reads pages that have only words and their places: PDFs, scans and photos."""
