"""Compares recall's settings on your own labelled questions, by what is found and by what the prompt then says."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from itertools import product
from math import prod
from statistics import mean
from typing import Any, NamedTuple

from hindsight_core.access import defaults_of, try_recall
from hindsight_core.kind import Search
from hindsight_core.memory import Memory, search_of, texts_of
from hindsight_core.model.checks import check_flag, check_keys, check_list, check_text, time_or_now, wrong_type
from hindsight_core.model.display import Displayed
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.notebook.frames import to_dataframe
from hindsight_core.recall.options import PRESETS, RecallOptions, Weights
from hindsight_core.result import Recall, fit_prompt, records_of
from hindsight_core.text.inert import inert_line
from hindsight_core.text.sizes import estimate_tokens, one_line

_OF_SEARCH = ("task_type", "tools", "where", "as_of")
_VARIABLE = (*(option.name for option in fields(RecallOptions) if option.name != "timezone"), "profile")
_MOST_TRIALS = 1_000


class _Question(NamedTuple):
    search: Search
    evidence: set[str]
    expect: list[str]
    avoid: list[str]
    wants_silence: bool


@dataclass(frozen=True, slots=True)
class Trial:
    """Each figure is a mean over the questions that have the labels for it, and None if none has."""

    weights: Weights | str
    half_life_days: float
    recall: float
    """The share of a question's evidence that was found. 0 if no question has any."""
    reciprocal_rank: float
    """1 / the rank of a question's first right result, among those of its kind."""
    silence: float | None
    """The share of the questions with an empty `evidence` that recalled no episode."""
    options: dict[str, Any] = field(default_factory=dict)
    """Those of `vary`."""
    shown: float | None = None
    """The share of a question's evidence that the prompt had room for."""
    expected: float | None = None
    """The share of a question's `expect` that the prompt says."""
    avoided: float | None = None
    """The share of a question's `avoid` that it does not."""
    tokens: float = 0


@dataclass(frozen=True, slots=True)
class Evaluation(Displayed):
    trials: list[Trial]
    """Best first: by the prompt's words, then by its ids, then by what was found, then by the fewest tokens."""
    best: RecallOptions
    """For `Hindsight(recall=...)`."""

    def to_dataframe(self) -> Any:
        """A row for each trial, with a column for each option of `vary`."""
        frame = to_dataframe(self.trials).drop(columns="options")
        return frame.assign(**{name: [trial.options[name] for trial in self.trials] for name in self.trials[0].options})


def evaluate(
    memory: Memory,
    questions: Iterable[Mapping[str, Any]],
    *,
    weights: Iterable[Weights | str] = tuple(PRESETS),
    half_lives: Iterable[float] = (7, 30, 180),
    top_k: int | None = None,
    now: datetime | None = None,
    vary: Mapping[str, Iterable[Any]] | None = None,
) -> Evaluation:
    """Try each pair of weights and half-life or, with `vary`, each mix of its options. Nothing is written.

    A question has a `query`, and the ids of its `evidence` (none, if nothing should be recalled), words to `expect` in
    the prompt, or words to `avoid`. It may have the `task_type`, `tools`, `where` and `as_of` of `recall`.
    `vary` gives values for any of `RecallOptions`, and for `profile`, such as `{"top_k": [3, 5, 10]}`.
    """
    if not isinstance(memory, Memory):
        raise wrong_type("memory", "a Memory, from Hindsight.scope()", memory)
    usual, now = defaults_of(memory).recall.overridden(top_k=top_k), time_or_now("now", now)
    axes = {
        name: check_list(f"vary[{name!r}]", each, "values")
        for name, each in check_keys("vary", vary or {}, _VARIABLE).items()
    }
    varied = list(axes)
    for name, values, default in (
        ("weights", check_list("weights", weights, "Weights or presets"), list(PRESETS)),
        ("half_life_days", check_list("half_lives", half_lives, "days"), [7, 30, 180]),
    ):
        if not varied or values != default:
            axes.setdefault(name, values)
    if prod(map(len, axes.values())) > _MOST_TRIALS:
        raise InvalidInputError(f"That is over {_MOST_TRIALS:,} trials. Vary fewer options at a time.")
    mixes = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    settings = [replace(usual, **{name: value for name, value in mix.items() if name != "profile"}) for mix in mixes]
    listed = enumerate(check_list("questions", questions, "dicts"))
    asked = [_read(memory, f"questions[{number}]", question, now) for number, question in listed]
    if not settings or not any(question.evidence or question.expect or question.avoid for question in asked):
        raise InvalidInputError(
            "There is nothing to compare. Pass some settings, and a question with evidence, expect or avoid."
        )
    tried = []
    for mix, options in zip(mixes, settings, strict=True):
        profile = check_flag("profile", mix.get("profile", False))
        found = [try_recall(memory, replace(each.search, options=options, profile=profile)) for each in asked]
        tried.append((_trial(options, {name: mix[name] for name in varied}, asked, found), options))
    tried.sort(key=lambda pair: _merit(pair[0]), reverse=True)
    return Evaluation([trial for trial, _ in tried], tried[0][1])


def _read(memory: Memory, name: str, question: object, now: datetime) -> _Question:
    given = check_keys(name, question, ("query", "evidence", "expect", "avoid", *_OF_SEARCH))

    def texts(key: str) -> list[str]:
        listed = check_list(f"{name}'s {key}", given.get(key, ()), "ids" if key == "evidence" else "words or phrases")
        return [check_text(f"Each of {name}'s {key}", text) for text in listed]

    if given.keys().isdisjoint(("evidence", "expect", "avoid")):
        raise InvalidInputError(f"{name}'s evidence is missing. Give it evidence, expect or avoid.")
    evidence = set(texts("evidence"))
    if unknown := evidence - texts_of(memory, list(evidence)).keys():
        raise InvalidInputError(f"{name}'s evidence {min(unknown)!r} is no memory of this scope. Check the id.")
    query = check_text(f"{name}'s query", given.get("query"))
    search = search_of(memory, query, now=now, **{key: given[key] for key in _OF_SEARCH if key in given})
    return _Question(search, evidence, texts("expect"), texts("avoid"), "evidence" in given and not evidence)


def _trial(options: RecallOptions, varied: dict[str, Any], asked: list[_Question], recalls: list[Recall]) -> Trial:
    figures = defaultdict[str, list[float]](list)
    for question, found in zip(asked, recalls, strict=True):
        prompt = fit_prompt(found, found.max_tokens)
        text = "\n".join(line for block in prompt.fitted for line in block.lines)
        figures["tokens"].append(estimate_tokens("\n\n".join(filter(None, prompt.blocks.values()))))
        if evidence := question.evidence:
            ranks = [(rank, each.id) for kind in records_of(found).values() for rank, each in enumerate(kind, 1)]
            ranks += [(rank, id) for rank, entry in enumerate(found.profile, 1) for id in entry.sources]
            shown = {id for block in prompt.fitted for tells in block.tells for id in tells}
            shown.update(id for entry in prompt.profile for id in (*entry.sources, *entry.facts))
            figures["recall"].append(len(evidence.intersection(id for _, id in ranks)) / len(evidence))
            figures["rank"].append(max((1 / rank for rank, id in ranks if id in evidence), default=0))
            figures["shown"].append(len(evidence & shown) / len(evidence))
        if question.wants_silence:
            figures["silence"].append(float(not found.episodes))
        if question.expect:
            figures["expected"].append(_share_in(text, question.expect))
        if question.avoid:
            figures["avoided"].append(1 - _share_in(text, question.avoid))
    figure = {name: mean(values) for name, values in figures.items()}.get
    return Trial(
        weights=options.weights,
        half_life_days=options.half_life_days,
        recall=figure("recall", 0),
        reciprocal_rank=figure("rank", 0),
        silence=figure("silence"),
        options=varied,
        shown=figure("shown"),
        expected=figure("expected"),
        avoided=figure("avoided"),
        tokens=figure("tokens", 0),
    )


def _share_in(text: str, phrases: Sequence[str]) -> float:
    folded = one_line(text).casefold()
    # Whole words, so that "5" is not found in a date.
    patterns = (rf"(?<![a-z0-9]){re.escape(inert_line(phrase).casefold())}(?![a-z0-9])" for phrase in phrases)
    return mean(bool(re.search(pattern, folded)) for pattern in patterns)


def _merit(trial: Trial) -> tuple[float, ...]:
    words = (trial.expected or 0) + (trial.avoided or 0)
    fewest_tokens = -trial.tokens if trial.options else 0
    return words, trial.shown or 0, trial.recall, trial.reciprocal_rank, trial.silence or 0, fewest_tokens
