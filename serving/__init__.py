"""Serves a flow over HTTP, and as an MCP tool."""
