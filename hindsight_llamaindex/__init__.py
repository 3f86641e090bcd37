"""Hindsight for LlamaIndex chat engines and agents."""
