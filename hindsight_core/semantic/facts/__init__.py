"""The graph of facts: how it is written, extracted and mirrored."""
