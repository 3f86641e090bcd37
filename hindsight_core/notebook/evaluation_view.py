"""An evaluation, as a table of its trials."""

from hindsight_core.notebook.evaluation import Evaluation, Trial
from hindsight_core.notebook.markup import BLUE, MOST_ROWS, Html, faint, left_out, panel, rows, swatch, tag

_SHARES = ("expected", "avoided", "shown", "recall", "reciprocal_rank", "silence")


def evaluation_html(evaluation: Evaluation) -> Html:
    first = evaluation.trials[0]
    names = [name for name in _SHARES if getattr(first, name) is not None]
    names = [name for name in names if first.shown is not None or name not in ("recall", "reciprocal_rank")]
    at_k = "recall" if "top_k" in first.options else f"recall@{evaluation.best.top_k}"
    header = ["settings", *(at_k if name == "recall" else name.replace("_", " ") for name in names), "tokens"]
    settings = [_settings(trial) for trial in evaluation.trials]
    # Beside `vary`, weights and a half-life that every trial shares say nothing.
    told = [
        key for key in settings[0] if not first.options or key in first.options or len({s[key] for s in settings}) > 1
    ]
    lines = (
        [
            ", ".join(words[key] for key in told),
            *(_share(getattr(trial, name)) for name in names),
            f"{trial.tokens:.0f}",
        ]
        for trial, words in zip(evaluation.trials[:MOST_ROWS], settings, strict=False)
    )
    table = rows([None, *[85] * len(names), 45], [list(map(faint, header)), *lines])
    return panel("Settings, best first", table, left_out(len(settings) - MOST_ROWS))


def _settings(trial: Trial) -> dict[str, str]:
    weights = trial.weights
    named = (
        weights if isinstance(weights, str) else f"{weights.relevance:g} / {weights.recency:g} / {weights.task_type:g}"
    )
    varied = {name: f"{name}={value}" for name, value in trial.options.items()}
    return varied | {"weights": named, "half_life_days": f"{trial.half_life_days:g} days"}


def _share(value: float) -> Html:
    return tag("span", f"{value:.2f} ", swatch(BLUE, 50 * value), style="white-space:nowrap")
