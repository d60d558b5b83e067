"""Provides the changes that the editor, the command line and the Python API make to a flow."""
