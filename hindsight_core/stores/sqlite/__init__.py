"""The single-file back end."""
