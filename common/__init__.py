"""Holds the utilities that every layer shares."""
