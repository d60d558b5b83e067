"""Provides small widgets that several panels use."""
