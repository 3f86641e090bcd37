"""What a user has said about themselves that lasts."""
