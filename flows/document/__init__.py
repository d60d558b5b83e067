"""What a flow is: its file, its block types and its check."""
