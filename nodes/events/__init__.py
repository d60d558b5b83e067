"""Holds the IEC 61499 event blocks."""
