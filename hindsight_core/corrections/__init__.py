"""Setting memory right: updating and forgetting with their echoes, and erasing what is past its time."""
