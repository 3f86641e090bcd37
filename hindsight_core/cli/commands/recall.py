"""`hindsight-memory recall`."""

from dataclasses import asdict, replace
from typing import Any

import click

from hindsight_core.cli import views
from hindsight_core.cli.options import recall_options
from hindsight_core.cli.output import (
    cell,
    excerpt,
    lines,
    number_column,
    print_json,
    print_tables,
    say,
    table,
    warn,
)
from hindsight_core.cli.target import Target, in_scope, json_option
from hindsight_core.episodic.records import with_speaker
from hindsight_core.result import Recall

_EXCERPT_CHARS = 1_000


@click.command("recall")
@click.argument("query", nargs=-1, required=True)
@recall_options
@click.option("--profile", is_flag=True, help="Add the user's profile, as an agent's turn does.")
@click.option("--prompt", is_flag=True, help="Print what a model would be given.")
@json_option
@in_scope
def command(target: Target, query: list[str], tools: list[str], prompt: bool, as_json: bool, **options: Any) -> None:
    """Search the memory, and explain each score."""
    with target.memory() as memory:
        found = memory.recall(" ".join(query), tools=tools or None, **options)
    if found.degraded:
        warn(found.degraded)
    if as_json:
        entries = {"profile": [views.as_data(entry, "place") for entry in found.profile]} if options["profile"] else {}
        print_json(entries | _as_data(found))
    elif not found:
        warn(f"Nothing relevant in the memory of {target.whose(memory)}.")
    elif prompt:
        say(found.to_prompt())
    else:
        _print(found)


def _as_data(found: Recall) -> dict[str, Any]:
    return {
        "episodes": [
            views.as_data(hit.episode, "steps")
            | {"score": hit.score, "count": hit.count, "excerpt": hit.excerpt, "explanation": asdict(hit.explanation)}
            for hit in found.episodes
        ],
        "facts": [views.as_data(fact, "scope") for fact in found.facts],
        "lessons": [views.as_data(lesson) for lesson in found.lessons],
        "degraded": found.degraded,
        "prompt": found.to_prompt(),
    }


def _print(found: Recall) -> None:
    lessons, facts, episodes = (
        table(number_column("Score"), name, spaced=True) for name in ("Lessons", "Facts", "Episodes")
    )
    for lesson in found.lessons:
        about = cell(f"{lesson.id}  ", "bold") + views.lesson_details(lesson)
        lessons.add_row(f"{lesson.score:.3f}", lines(about, cell(lesson.text)))
    for fact in found.facts:
        facts.add_row(
            f"{fact.score:.3f}", lines(cell(f"{fact.id}  ", "bold") + views.fact_details(fact), views.fact_words(fact))
        )
    for hit in found.episodes:
        about = cell(f"{hit.id}  ", "bold") + views.episode_details(hit.episode)
        words = excerpt(with_speaker(replace(hit.episode, text=hit.excerpt)), _EXCERPT_CHARS)
        alike = cell(f" (and {hit.count - 1:,} like it)" if hit.count > 1 else "", "dim")
        episodes.add_row(f"{hit.score:.3f}", lines(about, words + alike, cell(str(hit.explanation), "dim")))
    profile = table("Profile", spaced=True)
    for entry in found.profile:
        profile.add_row(lines(cell(f"{entry.id}  ", "bold") + views.entry_details(entry), views.entry_words(entry)))
    print_tables(profile, lessons, facts, episodes)
