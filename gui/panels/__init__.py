"""Defines the panels for the palette, problems, memory, documents and devices."""
