"""What stands about the user: their own lasting statements, what is pinned, and the facts about them."""
