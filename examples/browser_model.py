"""A script in place of a chat model, which moves a delivery in a browser. It knows nothing but what is in its prompt.

Left to itself it takes the first link about orders, types the date as the user wrote it, and pays no heed to a banner.
It learns otherwise from the results of this turn's calls, or from the lessons that Hindsight recalls.
"""

import re
from datetime import date
from typing import NamedTuple

from langchain_core.messages import AIMessage

BLOCK = re.compile(r"<(recalled_\w+)>.*?</\1>", re.DOTALL)
ELEMENT = re.compile(r'- (\w+) "([^"]+)".*?\[ref=(\w+)\](?:.*:\n +- /url: (\S+)|: "?([^"\n]+))?')
MOST_CALLS = 40


class Element(NamedTuple):
    role: str
    name: str
    ref: str
    url: str
    value: str


def shopper(messages):
    request = BLOCK.sub("", next(message.text for message in messages if message.type == "human"))
    recalled = "\n".join(block[0] for message in messages for block in BLOCK.finditer(message.text))
    results = [message for message in messages if message.type == "tool"]
    seen = "\n".join(BLOCK.sub("", result.text) for result in results)

    def call(tool, **arguments):
        return AIMessage("", tool_calls=[{"name": f"browser_{tool}", "args": arguments, "id": f"call-{len(results)}"}])

    def click(element):
        return call("click", element=f"{element.name} {element.role}", target=element.ref)

    if not results:
        return call("navigate", url=re.search(r"http://\S+/", request)[0])
    if len(results) > MOST_CALLS:
        return AIMessage("I give up.")
    page = BLOCK.sub("", results[-1].text)
    if "HTTP status: 404" in page:
        return call("navigate_back")
    if results[-1].name != "browser_snapshot":
        return call("snapshot")
    if confirmation := re.search(r"- status.*?: (.+)", page):
        return AIMessage(confirmation[1])

    elements = [Element(*found) for found in ELEMENT.findall(page)]
    buttons = [element for element in elements if element.role == "button"]
    for button in buttons:
        is_advised = f'worked after click "{button.name}"' in recalled
        if is_advised or ("intercepts pointer events" in seen and button.name.startswith("Accept")):
            return click(button)
    for field in (element for element in elements if element.role == "textbox" and "date" in element.name):
        day = date.fromisoformat(re.search(r"\d{4}-\d\d-\d\d", request)[0])
        text = written(day, wanted[1] if (wanted := re.search(r"must be ([DMY./-]{10})", recalled + seen)) else None)
        return (
            click(buttons[0]) if field.value == text else call("type", element=field.name, target=field.ref, text=text)
        )
    dead = re.findall(r"HTTP 404 for ([\w/.-]+)", recalled)
    dead += re.findall(r"Page URL: http://[^/]+(\S+)\n.*\n- HTTP status: 404", seen)
    links = [each for each in elements if each.role == "link" and "order" in each.name.lower() and each.url not in dead]
    return click(links[0]) if links else AIMessage("I found no way to your orders.")


def written(day, form):
    form = form or "YYYY-MM-DD"
    return form.replace("YYYY", f"{day:%Y}").replace("MM", f"{day:%m}").replace("DD", f"{day:%d}")
