"""Runs experts on this machine. Only a worker process imports torch."""
