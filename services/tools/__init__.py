"""Reaches the web, within the hosts that the user allows, and MCP servers."""
