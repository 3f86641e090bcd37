"""Stores a long chat, puts requests to a real agent, and checks the words that memory brings to its scripted model.

Each line of DATA holds `turns`: {"speaker", "text", "at" in ISO form, "session_id", "id"}; the last two may be left
out. It also holds one of:

  probes     {"ask", "needs": [text], "replaced": [[old, new]], "never": [text], "kind"}
  questions  {"query", "evidence": [id of a turn]}, as for benchmarks.quality. Each question scores the share of its
             evidence that is shown.

A text of seven words or more is shown if half of its word triples are in the prompt. A shorter one must be whole.
An agent runs on today's date, so a chat is moved in time to end yesterday, unless --keep-dates is given.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from statistics import mean

from benchmarks.entrants import add_entrant_options, entrants_in
from benchmarks.peer_memory import CHAT_PARTS
from benchmarks.players import Player, open_player, recalled_for
from benchmarks.prompt_checks import Tally, Verdict, is_conveyed, verdicts_on
from benchmarks.quality import EmbedOnce
from benchmarks.records import Record, chosen, data_parser, read_records
from hindsight_core import LocalEmbedder, RecallOptions


def main(argv: Sequence[str] | None = None) -> None:
    parser = data_parser(__doc__)
    add_entrant_options(parser, CHAT_PARTS, RecallOptions().max_tokens)
    parser.add_argument("--keep-dates", action="store_true", help="for questions that name the chat's own dates")
    arguments = parser.parse_args(argv)
    chats, embedder = chosen(read_records(arguments.data), arguments.records), EmbedOnce(LocalEmbedder())
    for entrant in entrants_in(arguments):
        tally = Tally(arguments.show)
        for chat in chats:
            with open_player(entrant, embedder) as player:
                player.load(dated(chat["turns"], arguments.keep_dates))
                put_probes(chat, player, tally)
                put_questions(chat, player, tally)
        tally.report(str(entrant))


def dated(turns: Sequence[Record], keep_dates: bool) -> list[Record]:
    turns = [turn | {"at": datetime.fromisoformat(turn["at"]).astimezone(UTC)} for turn in turns]
    if keep_dates:
        return turns
    age = datetime.now(UTC) - max(turn["at"] for turn in turns)
    return [turn | {"at": turn["at"] + age - timedelta(days=1)} for turn in turns]


def put_probes(chat: Record, player: Player, tally: Tally) -> None:
    for number, probe in enumerate(chat.get("probes", ())):
        recalled = recalled_for(player, f"request-{number}", probe["ask"])
        tally.add(probe["ask"], recalled, verdicts_on(probe, recalled, is_conveyed), probe.get("kind"))


def put_questions(chat: Record, player: Player, tally: Tally) -> None:
    texts = {turn.get("id"): turn["text"] for turn in chat["turns"]}
    for number, question in enumerate(chat.get("questions", ())):
        recalled = recalled_for(player, f"question-{number}", question["query"])
        evidence = [texts[id] for id in dict.fromkeys(question["evidence"])]
        verdicts = [Verdict("evidence turns", text, is_conveyed(text, recalled)) for text in evidence]
        tally.add(question["query"], recalled, verdicts)
        tally.scores["evidence, by question"].append(mean(verdict.holds for verdict in verdicts))


if __name__ == "__main__":
    main()
