"""Pieces that several scratch projects are made of."""

import json

REPOSITORY = "git init -q -b main . && git add -A && git commit -qm Start"
WITH_REMOTE = f"{REPOSITORY} && git init -q --bare -b main ~/origin.git && git remote add origin ~/origin.git"
PUBLISHED = f"{WITH_REMOTE} && git push -qu origin main"


def package(**scripts: str) -> str:
    named = {name.replace("_", ":"): command for name, command in scripts.items()}
    return json.dumps({"name": "site", "version": "1.0.0", "scripts": named}, indent=2)


def holds(query: str) -> str:
    """A check that passes if the query gives a true value."""
    program = "import sqlite3, sys; sys.exit(not sqlite3.connect('app.db').execute(sys.argv[1]).fetchone()[0])"
    return f'python -c "{program}" "{query}"'


def answered(text: str) -> str:
    """A check that passes if the agent's last call returned this."""
    return f"grep -qF -- '{text}' ~/last-result"


def accepted(text: str) -> str:
    """A check that passes if the API carried out a request with this in it."""
    return f"grep -qF -- '{text}' ~/accepted-requests"
