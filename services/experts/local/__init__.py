"""Experts that run on this machine. Only a worker process imports torch."""
