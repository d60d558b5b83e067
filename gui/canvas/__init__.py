"""Draws the flow. All use of NodeGraphQt is here."""
