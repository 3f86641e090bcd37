"""Creates Hindsight's schema and brings it up to date."""

from importlib.resources import files

import psycopg

from hindsight_core.model.errors import StoreError
from hindsight_core.stores.database import migrations, refuse_newer
from hindsight_core.stores.postgres.address import Address
from hindsight_core.stores.postgres.pool import Connection, configure

_PACKAGE = "hindsight_core.stores.postgres"
# One lock for the whole database, whose schemas share the extension.
_MIGRATION_LOCK = 0x48494E44  # "HIND"
_OLDEST_SERVER = 14
_OLDEST_PGVECTOR = [0, 8]


def prepare(connection: Connection, address: Address) -> None:
    """A migration happens whole or not at all. A schema that is up to date needs no right to create anything."""
    scripts = migrations(_PACKAGE)
    if _version(connection, address, len(scripts)) == len(scripts):
        return
    _check_server(connection, address)
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock($1)", [_MIGRATION_LOCK])
        # Read again under the lock: another process may have got there first.
        version = _version(connection, address, len(scripts))
        _require_pgvector(connection, address)
        configure(connection, address.schema)
        if version == len(scripts):
            return
        if not connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = $1", [address.schema]).fetchone():
            connection.execute(f'CREATE SCHEMA "{address.schema}"')
        for script in [*scripts[version:], files(_PACKAGE).joinpath("search.sql").read_text(encoding="utf-8")]:
            connection.execute(script)
        connection.execute("UPDATE hindsight_format SET version = $1", [len(scripts)])


def _version(connection: Connection, address: Address, known: int) -> int:
    if not connection.execute(
        "SELECT 1 FROM pg_tables WHERE schemaname = $1 AND tablename = 'hindsight_format'", [address.schema]
    ).fetchone():
        return 0
    [(version,)] = connection.execute(f'SELECT version FROM "{address.schema}".hindsight_format')
    refuse_newer(address.name, version, known)
    return int(version)


def _check_server(connection: Connection, address: Address) -> None:
    if (major := connection.info.server_version // 10_000) < _OLDEST_SERVER:
        raise StoreError(f"{address.name} runs Postgres {major}. Upgrade it to {_OLDEST_SERVER} or later.")
    if (encoding := connection.info.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
        raise StoreError(
            f"{address.name} is encoded in {encoding}, which cannot hold every language. "
            "Use a database made with: CREATE DATABASE ... ENCODING 'UTF8' TEMPLATE template0"
        )


def _require_pgvector(connection: Connection, address: Address) -> None:
    installed = "SELECT extversion FROM pg_extension WHERE extname = 'vector'"
    if not connection.execute(installed).fetchone():
        try:
            # Where the user's own tables will find it too.
            connection.execute("SET LOCAL search_path TO DEFAULT; CREATE EXTENSION vector")
        except psycopg.Error as error:
            if connection.broken:
                raise
            raise StoreError(
                f"{address.name} lacks the pgvector extension, and Hindsight cannot add it: "
                f"{error.diag.message_primary}. Install pgvector on the server, and have an administrator run this "
                "in the database: CREATE EXTENSION vector"
            ) from error
    [(version,)] = connection.execute(installed)
    if [int(part) for part in version.split(".")[:2]] < _OLDEST_PGVECTOR:
        raise StoreError(
            f"{address.name} has pgvector {version}, and Hindsight needs 0.8 or later. "
            "Install that, and run: ALTER EXTENSION vector UPDATE"
        )
