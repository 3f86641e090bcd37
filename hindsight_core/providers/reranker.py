"""An optional English cross-encoder, which runs in process."""

from hindsight_core.providers.bert import FILES, Bert
from hindsight_core.providers.hub import Folder, HubModel, check_folder
from hindsight_core.providers.texts import check_texts

_REPOSITORY = "cross-encoder/ms-marco-MiniLM-L6-v2"
_MAX_TOKENS = 256  # For the query and a text together. Time grows with each token.
_MAX_CHARS = 2_000
_MODEL = HubModel(_REPOSITORY, FILES, 90, lambda folder: Bert(folder, _MAX_TOKENS))


class LocalReranker:
    """ms-marco-MiniLM-L6-v2 (90 MB), fetched on first use, or read from `folder`."""

    model_name = _REPOSITORY
    scripts = ("latin",)

    def __init__(self, folder: Folder = None) -> None:
        self._folder = check_folder(folder)

    def __call__(self, query: str, texts: list[str]) -> list[float]:
        """A logit for each text, from about -11 (unrelated) to 11 (answers the query)."""
        (asked,) = check_texts([query], _MAX_CHARS)
        pairs = [(asked, text) for text in check_texts(texts, _MAX_CHARS)]
        return _MODEL.get(self._folder).logits(pairs)
