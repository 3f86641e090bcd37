"""The objects that users hold. They check arguments and delegate to the tiers."""
