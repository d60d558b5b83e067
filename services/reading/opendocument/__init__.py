"""Reads OpenDocument's odt, odp and ods."""
