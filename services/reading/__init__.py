"""Turns the files that people have into text: Office, PDF, HTML, e-mail and plain text."""
