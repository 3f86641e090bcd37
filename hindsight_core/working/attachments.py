"""The addresses of a message's images and files, which its text does not hold."""

from collections.abc import Iterator, Mapping

from hindsight_core.model.messages import FILE_PARTS, Message

IMAGE_PARTS = ("image_url", "image", "input_image")
MEDIA_PARTS = (*IMAGE_PARTS, "file", "input_file", "document", "audio", "input_audio", "video")

_ADDRESSED = {*MEDIA_PARTS, *FILE_PARTS, "media", "video_url", "audio_url", "resource", "resource_link"}
_KEYS = ("url", "image_url", "file_url", "uri", "file_uri", "path", "filename", "name", "title", "file_id")
# The second is the title that LlamaIndex gives a document which has none.
_NOT_ONE = ("data:", "input_document")
_LONGEST = 2_000
_DEEPEST = 3


def attachment_lines(message: Message) -> list[str]:
    """Such as `[image: https://…]`, in any provider's or framework's form. Inline data is no address."""
    content = message.get("content")
    lines = []
    for part in content if isinstance(content, list) else ():
        kind = part.get("type") if isinstance(part, Mapping) else None
        if isinstance(kind, str) and kind in _ADDRESSED and (found := dict.fromkeys(_addresses(part, _DEEPEST))):
            name = next((name for name in ("image", "audio", "video") if name in kind), "file")
            lines.append(f"[{name}: {', '.join(found)}]")
    return lines


def _addresses(part: Mapping[str, object], depth: int) -> Iterator[str]:
    for key, value in part.items():
        if isinstance(value, Mapping) and depth:
            yield from _addresses(value, depth - 1)
        elif key in _KEYS and isinstance(value, str) and 0 < len(value) <= _LONGEST and not value.startswith(_NOT_ONE):
            yield value
