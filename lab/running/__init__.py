"""Runs a flow for many rows, within a budget, and never runs a row twice."""
