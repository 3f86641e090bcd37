"""Each module builds one tier's parts on the core, and registers its jobs and erasers there."""
