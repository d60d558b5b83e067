"""Builds the main window's frame: its tabs, docks and status bar."""
