"""What each turn sent to its model. One record serves to send it again unchanged, and to show it."""
