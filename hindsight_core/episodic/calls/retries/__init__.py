"""For each sort of tool, finds the later call that truly retried a failed one, and what made it work."""
