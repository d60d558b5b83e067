"""Keeps the facts that users have told."""
