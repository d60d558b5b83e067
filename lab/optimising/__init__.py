"""Generates and improves a block's prompt, and teaches it by examples."""
