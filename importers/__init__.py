"""Turns other tools' files into flows. Importing runs nothing and fetches nothing."""
