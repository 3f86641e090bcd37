"""The back end for many workers: Postgres with pgvector."""
