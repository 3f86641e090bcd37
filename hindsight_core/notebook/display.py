"""Chooses the view for a record."""

from collections.abc import Callable
from typing import Any

from hindsight_core.model.episodes import Episode
from hindsight_core.model.neighbourhood import Neighbourhood
from hindsight_core.notebook.episode_view import episode_html
from hindsight_core.notebook.graph_view import graph_html
from hindsight_core.notebook.markup import Html
from hindsight_core.notebook.recall_view import recall_html
from hindsight_core.notebook.session_view import session_html
from hindsight_core.recall.result import Recall
from hindsight_core.working import Session

_VIEWS: dict[type, Callable[[Any], Html]] = {
    Recall: recall_html,
    Episode: episode_html,
    Session: session_html,
    Neighbourhood: graph_html,
}


def html_of(record: object) -> Html:
    return next(view(record) for kind, view in _VIEWS.items() if isinstance(record, kind))
