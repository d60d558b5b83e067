"""Searches texts by their words and by their embeddings."""
