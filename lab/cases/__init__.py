"""Reads the cases that lie beside a flow, runs them on recorded replies, and reports the results."""
