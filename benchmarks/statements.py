"""Compares ways of finding a user's lasting statements: what each finds, what it wrongly keeps, and its time.

FILE has one message a line: {"language": "en", "text": "...", "lasting": ["substring", ...]}. A lasting substring is
found if a statement covers half of it. A statement is wrong if it touches none, and a false alarm is a message with
nothing lasting in which something is found. Every way is given the same sentences, with quotations, pasted text and
requests already cut away, and those that learn are fitted to the sentences in `training/statements`.
"""

import argparse
import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import optimize, special

from hindsight_core.providers.local import LocalEmbedder, MultilingualEmbedder
from hindsight_core.semantic.profile.statements.classifier import LABELS, shipped_model
from hindsight_core.semantic.profile.statements.finder import Classifier, Statement, find_with
from training.statements.examples import read_examples

RULES = [
    r"^(please )?(always|never|stop|don't ever)\b|call me|from now on|going forward|whenever|in future|go back to"
    r"|以后|今后|每次|叫我|别再|siempre|nunca|ab jetzt|immer|toujours|désormais|sempre|всегда|これから|今後",
    r"\b(i|my|user)\b.*(allerg|intoleran|diabet|asthma|pregnan|vegetarian|vegan|diagnosed|can't eat)"
    r"|过敏|吃素|糖尿病|不能吃|al[eé]rgi|allergi[qsc]|аллерги|アレルギー",
    r"\b(i|user)('m| am| have)? (\w+ ){0,2}(prefer|like|love|hate|dislike|enjoy|avoid|refuse|always|never|used to)s?\b"
    r"|my favou?rite|can't stand|fan of|喜欢|讨厌|不吃|me gusta|prefier|ich mag|j'aime|gosto|mi piace|люблю|好き|嫌い",
    r"\b(i|we|user)('ve)? (live|work|moved|left|use|own|study)s?\b|\bi('m| am) an? |my (wife|husband|son|daughter)"
    r"|我住|我是|搬到|我在.*工作|vivo|trabajo|wohne|arbeite|j'habite|moro|живу|работаю|住んで",
    "",
]


def by_rules(sentences: Sequence[str]) -> list[list[float]]:
    firsts = [next(n for n, rule in enumerate(RULES) if re.search(rule, text.lower())) for text in sentences]
    return np.eye(len(LABELS))[firsts].tolist()


def linear_head(features: Callable, penalty: float = 0.05) -> Classifier:
    """Logistic regression on `features(sentences)`."""
    examples = read_examples()
    inputs = features([example.text for example in examples])
    wanted = np.eye(len(LABELS))[[example.label for example in examples]]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, len(LABELS))
        logs = special.log_softmax(inputs @ weights[1:] + weights[0], axis=1)
        errors = np.exp(logs) - wanted
        gradient = np.vstack([errors.sum(axis=0), inputs.T @ errors]) + penalty * weights
        return penalty / 2 * flat @ flat - (logs * wanted).sum(), gradient.ravel()

    start = np.zeros((inputs.shape[1] + 1) * len(LABELS))
    fit = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 150})
    weights = fit.x.reshape(-1, len(LABELS))
    return lambda texts: special.softmax(features(texts) @ weights[1:] + weights[0], axis=1).tolist() if texts else []


def embedded_by(embedder: LocalEmbedder | MultilingualEmbedder) -> Callable:
    return lambda sentences: np.array(embedder.embed_documents(list(sentences)))


def ways(shipped_only: bool) -> Iterator[tuple[str, Classifier]]:
    yield "classifier (shipped)", shipped_model().chances
    if not shipped_only:
        yield "rules", by_rules
        yield "default embedder", linear_head(embedded_by(LocalEmbedder()))
        yield "multilingual embedder", linear_head(embedded_by(MultilingualEmbedder()))


def judged(message: dict, statements: list[Statement]) -> tuple[list[str], list[Statement]]:
    """The lasting substrings that were missed, and the statements that are wrong."""

    def places(part: str) -> set[int]:
        start = message["text"].index(part)
        return set(range(start, start + len(part)))

    kept = set().union(*(places(statement.text) for statement in statements))
    lasting = set().union(*map(places, message["lasting"]))
    missed = [part for part in message["lasting"] if len(places(part) & kept) < len(part) / 2]
    return missed, [statement for statement in statements if not places(statement.text) & lasting]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--shipped", action="store_true", help="only the shipped way; fitting the rest takes minutes")
    parser.add_argument("--failures", action="store_true", help="print what is missed or wrongly kept")
    arguments = parser.parse_args()
    messages = [json.loads(line) for line in arguments.file.read_text("utf-8").splitlines()]
    print("| Way | Language | Lasting | Recall | Other messages | False alarms | Wrong statements | ms a message |")
    print("|---" * 8 + "|")
    for name, classify in ways(arguments.shipped):
        groups: dict[str, Counter] = defaultdict(Counter)
        for message in messages:
            began = time.process_time()
            statements = find_with(classify, message["text"])
            seconds = time.process_time() - began
            missed, wrong = judged(message, statements)
            if arguments.failures and (missed or wrong):
                print(f"{message['text']!r}\n    missed {missed}, wrong {[tuple(statement) for statement in wrong]}")
            language = message["language"][:2].lower()
            for group in "all", language if language in ("en", "zh") else "other":
                groups[group].update(messages=1, seconds=seconds, lasting=len(message["lasting"]), missed=len(missed))
                groups[group].update(statements=len(statements), wrong=len(wrong))
                if not message["lasting"]:
                    groups[group].update(others=1, alarms=bool(statements))
        for group, n in sorted(groups.items()):
            print(
                f"| {name} | {group} | {n['lasting']} | {1 - n['missed'] / max(n['lasting'], 1):.3f} | {n['others']} "
                f"| {n['alarms'] / max(n['others'], 1):.3f} | {n['wrong'] / max(n['statements'], 1):.3f} "
                f"| {1000 * n['seconds'] / n['messages']:.2f} |"
            )


if __name__ == "__main__":
    main()
