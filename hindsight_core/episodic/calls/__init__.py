"""Reads tool calls: what each did, whether it failed and why, and which later call put it right."""
