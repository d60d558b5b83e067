"""Defines the dialogs for models, experts, tools, examples and shortcuts."""
