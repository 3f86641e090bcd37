"""Shows each recall to LangChain's callbacks, and so to LangSmith, as a retriever's run."""

from collections.abc import Callable

from langchain_core.documents import Document
from langchain_core.runnables.config import ensure_config, get_callback_manager_for_config

from hindsight_core.result import Recall, results_of
from hindsight_core.text.redaction import redact

STEP_NAME = "hindsight_recall"


def as_retriever_run(query: str, recall: Callable[[], Recall]) -> Recall:
    run = get_callback_manager_for_config(ensure_config()).on_retriever_start(None, redact(query), name=STEP_NAME)
    try:
        found = recall()
    except Exception as error:
        run.on_retriever_error(error)
        raise
    run.on_retriever_end(
        [Document(text, id=id, metadata={"kind": kind, "score": score}) for kind, id, text, score in results_of(found)]
    )
    return found
