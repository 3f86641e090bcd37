"""The built-in condensers, one to a file."""
