"""Plays people's lives through a real agent, and checks the words that memory brings to its scripted model.

Each line of DATA is {"events", "language"}; the language may be left out. An event is a turn: {"say", "reply",
"calls": [[tool, arguments, result]], "thread"}; or a request in a new thread, which is not recorded: {"ask",
"needs": [text], "replaced": [[old, new]], "never": [text], "after": [[said, reply]]}. A text is shown if the prompt
has it letter for letter, in any case. The lives in benchmarks/lives/ are model-written.
"""

from collections.abc import Sequence

from benchmarks.entrants import add_entrant_options, entrants_in
from benchmarks.peer_memory import CHAT_PARTS
from benchmarks.players import FRAMEWORKS, Player, open_player, recalled_for
from benchmarks.prompt_checks import Tally, is_quoted, verdicts_on
from benchmarks.quality import EmbedOnce
from benchmarks.records import Record, chosen, data_parser, read_records
from hindsight_core import LocalEmbedder, RecallOptions


def main(argv: Sequence[str] | None = None) -> None:
    parser = data_parser(__doc__)
    add_entrant_options(parser, CHAT_PARTS, RecallOptions().max_tokens)
    parser.add_argument("--framework", choices=FRAMEWORKS, default="langchain", help="for Hindsight")
    arguments = parser.parse_args(argv)
    lives, embedder = chosen(read_records(arguments.data), arguments.records), EmbedOnce(LocalEmbedder())
    for entrant in entrants_in(arguments):
        tally = Tally(arguments.show)
        for life in lives:
            # The agent has them in every turn: which lessons are recalled depends on its tools.
            tools = sorted({tool for event in life["events"] for tool, *_ in event.get("calls", ())})
            with open_player(entrant, embedder, tools, arguments.framework) as player:
                live(life, player, tally)
        tally.report(str(entrant))


def live(life: Record, player: Player, tally: Tally) -> None:
    for number, event in enumerate(life["events"]):
        thread = event.get("thread") or f"conversation-{number}"
        if "say" in event:
            player.play(thread, event["say"], event["reply"], event.get("calls", ()))
        else:
            recalled = recalled_for(player, thread, event["ask"], event.get("after", ()))
            tally.add(event["ask"], recalled, verdicts_on(event, recalled, is_quoted), life.get("language"))


if __name__ == "__main__":
    main()
