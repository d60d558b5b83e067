"""Keeps the user's folders, named models and keys."""
