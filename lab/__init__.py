"""Datasets, batches, evaluation, and the generating and improving of prompts."""
