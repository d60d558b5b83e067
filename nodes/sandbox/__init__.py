"""Runs a flow's own code where it can reach nothing and cannot run away."""
