"""Where records live. The tables are written once; each back end supplies a database and a search index."""
