"""Condensing a conversation of model-written browser calls."""

import json

import pytest

from hindsight_core.working import BrowserOutputCondenser, ToolOutputCondenser
from tests.browser.calls import blocked, click, link, snapshot

PAGE = snapshot(rows=40)


@pytest.fixture
def shown(memory):
    def results(exchanges, **options):
        messages = [{"role": "user", "content": "Move the delivery."}]
        for number, (tool, arguments, result) in enumerate(exchanges):
            function = {"name": tool, "arguments": json.dumps(arguments)}
            call = {"id": f"call-{number}", "type": "function", "function": function}
            messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        session = memory.session("chat", **options)
        session.replace(messages)
        return [message["content"] for message in session.view() if message["role"] == "tool"]

    return results


@pytest.mark.parametrize("tools", [None, ["browser_click", "browser_snapshot"]])
def test_an_error_is_never_masked_as_an_old_page(shown, tools):
    errors = [blocked("Orders"), link("Order status", "/account/orders", 404)]
    *kept, old, latest = shown([*errors, PAGE, PAGE], condensers=[BrowserOutputCondenser(1, tools)])
    assert kept == [error.result for error in errors]
    assert old.startswith("[This old page (https://shop.example/) is left out.")
    assert latest == PAGE.result


@pytest.mark.parametrize(
    "options", [{"max_browser_outputs": 1}, {"condensers": [ToolOutputCondenser(1)], "max_tokens": 4_000}]
)
def test_a_masked_page_keeps_what_it_said_was_wrong(shown, options):
    pages = [snapshot(alert="The date must be DD.MM.YYYY", rows=40), snapshot(status=404, rows=40), *[PAGE] * 12]
    refused, missing, *_ = shown(pages, **options)
    assert refused.startswith("The page said: The date must be DD.MM.YYYY\n")
    assert missing.startswith("The page said: HTTP 404\n")
    assert "Kettle model 39" not in refused + missing


def test_clicks_do_not_push_out_the_snapshot_that_has_their_refs(shown):
    assert shown([PAGE, *[click("More")] * 8])[0] == PAGE.result
