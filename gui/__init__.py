"""Implements the editor."""
