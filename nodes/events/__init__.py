"""The IEC 61499 event blocks."""
