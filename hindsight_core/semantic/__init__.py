"""The semantic tier: facts, lessons, confidence and consolidation."""
