"""Reads a benchmark's data, and lets a command choose records by position, such as those set aside from tuning."""

import argparse
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

Record = dict[str, Any]


def data_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument(
        "--records",
        nargs="+",
        type=_span,
        metavar="LINES",
        help="score only these lines of DATA, counted from 1: 4, or 4-9, or 3-99/3 for every third",
    )
    return parser


def read_records(path: Path) -> list[Record]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def chosen(records: Sequence[Record], spans: Sequence[range] | None) -> list[Record]:
    if spans is None:
        return list(records)
    if (last := max(span[-1] for span in spans)) > len(records):
        raise SystemExit(f"There is no record {last}: the data has {len(records)}.")
    return [record for line, record in enumerate(records, 1) if any(line in span for span in spans)]


def _span(text: str) -> range:
    if found := re.fullmatch(r"([1-9]\d*)(?:-(\d+)(?:/([1-9]\d*))?)?", text):
        first, last, step = found.groups()
        if span := range(int(first), int(last or first) + 1, int(step or 1)):
            return span
    raise argparse.ArgumentTypeError(f"{text!r} names no lines")
