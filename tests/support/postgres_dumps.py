"""A Postgres store as plain SQL, which can be loaded into any schema."""

import re
import subprocess

from hindsight_core.stores.postgres.address import DEFAULT_SCHEMA, read_url
from tests.support.postgres_server import BIN


def dump(url):
    """Of a store in the default schema."""
    options = "--schema", DEFAULT_SCHEMA, "--no-owner", "--no-privileges", "--rows-per-insert", "1000"
    sql = subprocess.run([BIN / "pg_dump", *options, url], check=True, capture_output=True, encoding="utf-8").stdout
    # Without pg_dump's headings, the commands that only psql knows, and a setting that older servers lack.
    sql = re.sub(r"^(--\n(--.*\n)+|\\(un)?restrict .*\n|SET transaction_timeout .*\n)", "", sql, flags=re.MULTILINE)
    return re.sub(r"\n{3,}", "\n\n", sql).strip() + "\n"


def load(server, path):
    """Returns the new store's URL."""
    url = server.new_store()
    sql = path.read_text(encoding="utf-8").replace(DEFAULT_SCHEMA, read_url(url).schema)
    server.run(f"CREATE EXTENSION IF NOT EXISTS vector; {sql}")
    return url
