"""Hindsight for LangChain agents and chains."""
