"""Finding, ranking and rendering what is worth remembering now."""
