"""Appends to one conversation until told to stop, and notes in a ledger what was acknowledged."""

import itertools
import json
import sys
import time
from contextlib import suppress
from pathlib import Path

from hindsight_core import Hindsight, StoreError, WorkingOptions
from tests.support.chats import assistant, user
from tests.support.embedders import WordEmbedder


def write(url, stop, ledger):
    options = WorkingOptions(redis_url=url, max_events=20)
    with Hindsight(ledger.with_suffix(".db"), embedder=WordEmbedder(), working=options) as hindsight:
        session = hindsight.scope().session("shared")
        with ledger.open("w", buffering=1) as notes:
            for step in itertools.takewhile(lambda _: not stop.exists(), itertools.count()):
                text = f"{ledger.name} {step}"
                try:
                    session.extend([user(text), assistant(text)])
                    print(json.dumps({"outcome": "stored", "text": text}), file=notes)
                except StoreError as error:
                    print(json.dumps({"outcome": "failed", "error": str(error)}), file=notes)
                    time.sleep(0.05)
                if step % 5 == 0:
                    with suppress(StoreError):
                        session.view()


if __name__ == "__main__":
    write(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
