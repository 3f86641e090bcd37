"""Replays a shell or SQL agent's runs in order. Are failures noticed, and is a run warned before it repeats one?

Each line of DATA is a run:

  id, status  As for `record_run`
  place       The repository or database. Each has a memory of its own
  messages    In OpenAI's chat format, starting with the request
  failed      For each tool call, the environment's verdict: true, false, or null where it is not known
  expect      [[measure, [word]]]: one line of the prompt for the request should have all of these words

A run that --records leaves out is still remembered. A peer stores every call with its result, or the last line of each
error, or that line with the run's last call that worked. It is told which calls failed; Hindsight is not.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from benchmarks.entrants import Entrant, add_entrant_options, entrants_in
from benchmarks.peer_memory import Said, open_peer
from benchmarks.players import open_memory
from benchmarks.prompt_checks import Tally, Verdict, has_word
from benchmarks.quality import EmbedOnce
from benchmarks.records import Record, chosen, data_parser, read_records
from hindsight_core import LocalEmbedder
from hindsight_core.text.sizes import clip, one_line, shorten_middle

_MAX_TOKENS = 500
_BETWEEN_RUNS = timedelta(hours=6)
# One whole output could take most of a peer's budget.
_CALL_CHARS = 160
_RESULT_CHARS = 240


class Call(NamedTuple):
    tool: str
    arguments: str
    result: str
    failed: bool | None

    def command(self) -> str:
        return f"{self.tool} {clip(self.arguments, _CALL_CHARS)}"

    def last_line(self) -> str:
        return clip(self.result.strip().rpartition("\n")[2], _CALL_CHARS)


def calls_in(run: Record) -> list[Call]:
    results = {message["tool_call_id"]: message["content"] for message in run["messages"] if message["role"] == "tool"}
    calls = [call for message in run["messages"] for call in message.get("tool_calls") or ()]
    return [
        Call(call["function"]["name"], call["function"]["arguments"], results.get(call["id"], ""), failed)
        for call, failed in zip(calls, run["failed"], strict=True)
    ]


def every_call(calls: Sequence[Call]) -> list[str]:
    return [f"{call.command()} -> {shorten_middle(one_line(call.result), _RESULT_CHARS)}" for call in calls]


def errors(calls: Sequence[Call]) -> list[str]:
    return [call.last_line() for call in calls if call.failed]


def errors_and_solution(calls: Sequence[Call]) -> list[str]:
    """The last call that worked holds a fix more often than the next one, which tends to look around."""
    solution = [f"in the end {call.command()}" for call in calls if call.failed is False][-1:]
    return ["; ".join([error, *solution]) for error in errors(calls)]


RUN_PARTS = {"all-calls": every_call, "errors": errors, "errors-and-solution": errors_and_solution}


class Replay:
    """The runs of one place."""

    def __init__(self, runs: Sequence[Record], scored: Sequence[Record], embedder: Any) -> None:
        start = datetime.now(UTC) - len(runs) * _BETWEEN_RUNS
        self._runs = [(run, start + number * _BETWEEN_RUNS, run in scored) for number, run in enumerate(runs)]
        self._tools = sorted({call.tool for run in runs for call in calls_in(run)})
        self._embedder = embedder

    def into_hindsight(self, tally: Tally) -> None:
        with open_memory(self._embedder) as memory:
            for run, at, is_scored in self._runs:
                if is_scored and run["expect"]:
                    found = memory.recall(request_of(run), tools=self._tools, max_tokens=_MAX_TOKENS, now=at)
                    check(run, found.to_prompt(), tally)
                stored = memory.record_run(run["messages"], id=run["id"], status=run["status"], at=at)
                steps = (step for step in memory.get(stored.id).steps if step.name in self._tools)
                for call, step in zip(calls_in(run), steps, strict=True):
                    if is_scored and call.failed is not None:
                        measure = "failures noticed" if call.failed else "other calls taken for failures"
                        tally.scores[measure].append(step.error is not None)

    def into_peer(self, entrant: Entrant, tally: Tally) -> None:
        with open_peer(entrant.name, self._embedder, entrant.max_tokens) as peer:
            for run, at, is_scored in self._runs:
                if is_scored and run["expect"]:
                    check(run, peer.prompt(request_of(run)), tally)
                peer.store(Said("tool", text, at) for text in RUN_PARTS[entrant.part](calls_in(run)))


def request_of(run: Record) -> str:
    return run["messages"][0]["content"]


def check(run: Record, prompt: str, tally: Tally) -> None:
    verdicts = []
    for measure, words in run["expect"]:
        together = any(all(has_word(word, line) for word in words) for line in prompt.splitlines())
        verdicts.append(Verdict(measure, ", ".join(words), together))
        # A peer may show an error and its fix as separate hits.
        tally.scores[f"{measure}, on any lines"].append(all(has_word(word, prompt) for word in words))
    tally.add(request_of(run), prompt, verdicts)


def main(argv: Sequence[str] | None = None) -> None:
    parser = data_parser(__doc__)
    add_entrant_options(parser, RUN_PARTS, _MAX_TOKENS)
    parser.add_argument("--places", nargs="+", help="replay only these")
    arguments = parser.parse_args(argv)
    runs, embedder = read_records(arguments.data), EmbedOnce(LocalEmbedder())
    scored = chosen(runs, arguments.records)
    places = {run["place"] for run in scored}
    if unknown := set(arguments.places or ()) - places:
        parser.error(f"no run is in {', '.join(sorted(unknown))}")
    replays = [
        Replay([run for run in runs if run["place"] == place], scored, embedder)
        for place in sorted(set(arguments.places or places))
    ]
    for entrant in entrants_in(arguments):
        tally = Tally(arguments.show)
        for replay in replays:
            if entrant.is_peer:
                replay.into_peer(entrant, tally)
            else:
                replay.into_hindsight(tally)
        tally.report(str(entrant))


if __name__ == "__main__":
    main()
