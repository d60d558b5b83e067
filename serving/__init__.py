"""A flow as a service: over HTTP, and as an MCP tool."""
