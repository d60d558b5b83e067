"""Provides the kit for writing a block type: its base class, its pins, its card, and the step that it is given."""
