"""Defines what a flow is and how it runs."""
