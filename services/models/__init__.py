"""Talks to models."""
