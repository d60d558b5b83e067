"""Runs a flow's own Python, JavaScript and Jinja where it can reach nothing and cannot run away."""
