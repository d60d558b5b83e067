"""The user's folders, named models and keys."""
