"""Provides the model that runs on this machine with nothing set up."""
