"""The memory tools as an MCP server. Its modules need the `mcp` extra, `tokens` excepted."""
