"""Text as tokenisers and servers accept it."""

from hindsight_core.model.checks import check_list, wrong_type
from hindsight_core.text.inert import visible


def check_texts(texts: object, max_chars: int) -> list[str]:
    """The start of each text, never empty and always encodable."""
    listed = check_list("texts", texts, "strings")
    for text in listed:
        if not isinstance(text, str):
            raise wrong_type("Each text", "a string", text)
    return [visible(text[:max_chars]).strip() or "(blank)" for text in listed]
