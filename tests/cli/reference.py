"""Writes the reference in docs/command.md from the code: python -m tests.cli.reference"""

from pathlib import Path

import click

from hindsight_core.cli import main

PAGE = Path(__file__).parents[2] / "docs" / "command.md"
MARK = "<!-- The rest is written by: python -m tests.cli.reference -->\n"
COMMON = {"db", "config", "env_file", "user", "agent", "shared", "help"}


def options_table(context, options):
    rows = (option.get_help_record(context) for option in options)
    cells = (f"| `{names}` | {' '.join(text.split())} |" for names, text in escaped(rows))
    return "\n".join(["| Option | Meaning |", "|---|---|", *cells])


def escaped(rows):
    return ([cell.replace("|", "\\|") for cell in row] for row in rows)


def page():
    sections = []
    for name, command in main.commands.items():
        context = click.Context(command)
        own = [p for p in command.params if isinstance(p, click.Option) and p.name not in COMMON]
        usage = " ".join(["hindsight-memory", name, *command.collect_usage_pieces(context)])
        about = " ".join(command.help.split())
        sections.append(f"### {name}\n\n`{usage}`\n\n{about}\n\n{options_table(context, own)}")
    common = options_table(context, [p for p in main.commands["list"].params if p.name in COMMON])
    sections.insert(0, f"### Every command\n\n`doctor`, `prune` and `reembed` take only the last three.\n\n{common}")
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n" + "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
