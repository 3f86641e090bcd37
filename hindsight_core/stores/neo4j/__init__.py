"""A copy of the graph of facts in Neo4j. Loaded only when one is configured."""
