"""The options that say who is measured by a benchmark of prompts."""

import argparse
from collections.abc import Collection, Iterator
from typing import NamedTuple

from benchmarks.peer_memory import PEERS


class Entrant(NamedTuple):
    """Hindsight, or a peer with the part of the history that it stores and its budget."""

    name: str
    part: str = ""
    max_tokens: int = 0

    @property
    def is_peer(self) -> bool:
        return self.name in PEERS

    def __str__(self) -> str:
        return f"{self.name}, storing {self.part}" if self.is_peer else self.name


def add_entrant_options(parser: argparse.ArgumentParser, parts: Collection[str], max_tokens: int) -> None:
    names = ["Hindsight", *PEERS]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--peers-store", nargs="+", choices=parts, default=list(parts), help="each is measured in turn")
    parser.add_argument(
        "--peer-tokens", type=int, default=max_tokens, help="a peer's budget; by default Hindsight's, %(default)s"
    )
    parser.add_argument("--show", action="store_true", help="print each miss with its prompt")


def entrants_in(arguments: argparse.Namespace) -> Iterator[Entrant]:
    for name in arguments.only:
        if name in PEERS:
            yield from (Entrant(name, part, arguments.peer_tokens) for part in arguments.peers_store)
        else:
            yield Entrant(name)
