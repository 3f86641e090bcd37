"""The SQL for each kind of record, shared by SQLite and Postgres."""
