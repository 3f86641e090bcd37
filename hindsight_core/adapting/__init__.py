"""What the framework adapters and the MCP server have in common."""
