"""Implements what the menus, keys and buttons do."""
