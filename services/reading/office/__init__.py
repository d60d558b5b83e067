"""Reads Word and PowerPoint files, and the drawings, charts and equations that they share with Excel."""
