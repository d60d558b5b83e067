"""The prompt lab: a dataset, its evaluation, and the generating and improving of prompts."""
