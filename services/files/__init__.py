"""Manages the folder that a user gives a flow, and the files and tables that its blocks keep there."""
