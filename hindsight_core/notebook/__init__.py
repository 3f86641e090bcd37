"""Looking into memory from Jupyter. The names exported here are public."""

from hindsight_core.corrections.records import Correction
from hindsight_core.episodic.records import Episode
from hindsight_core.explaining import Diagnosis
from hindsight_core.model.display import Listing, frame_of, html_of
from hindsight_core.notebook.episode_view import episode_html
from hindsight_core.notebook.evaluation import Evaluation, evaluate
from hindsight_core.notebook.evaluation_view import evaluation_html
from hindsight_core.notebook.frames import to_dataframe
from hindsight_core.notebook.graph_view import graph_html
from hindsight_core.notebook.listing_view import listing_html
from hindsight_core.notebook.recall_view import recall_html
from hindsight_core.notebook.report_view import correction_html, diagnosis_html
from hindsight_core.notebook.session_view import session_html
from hindsight_core.notebook.trace_view import trace_html
from hindsight_core.result import Recall
from hindsight_core.semantic.facts.records import Neighbourhood
from hindsight_core.traces.records import Trace
from hindsight_core.working.session import Session

__all__ = ["Evaluation", "evaluate", "to_dataframe"]

html_of.register(Recall, recall_html)
html_of.register(Episode, episode_html)
html_of.register(Session, session_html)
html_of.register(Neighbourhood, graph_html)
html_of.register(Evaluation, evaluation_html)
html_of.register(Listing, listing_html)
html_of.register(Trace, trace_html)
html_of.register(Diagnosis, diagnosis_html)
html_of.register(Correction, correction_html)
frame_of.register(Recall, to_dataframe)
