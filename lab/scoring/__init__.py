"""Plays a case or a row of a dataset, and marks whether it went as expected."""
