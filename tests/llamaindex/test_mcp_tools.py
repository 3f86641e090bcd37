"""An agent's tools from a real MCP server, through LlamaIndex's own client."""

import pytest
from llama_index.core.agent.workflow import FunctionAgent, ReActAgent
from llama_index.tools.mcp import McpToolSpec
from mcp import Client
from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, ImageContent, TextContent

from tests.support.llamaindex_models import Use

# Nothing in its wording says that it is an error.
REFUSAL = "The gateway wants a pause between refunds"

server = MCPServer("shop")


@server.tool()
def refund(order: int, delay: int = 0) -> CallToolResult:
    """Refund an order."""
    return CallToolResult(content=[TextContent(type="text", text="Refunded" if delay else REFUSAL)], is_error=not delay)


@server.tool()
def receipt(as_image: bool) -> CallToolResult:
    """Show the receipt."""
    if as_image:
        return CallToolResult(content=[ImageContent(type="image", data="AAAA", mime_type="image/png")])
    return CallToolResult(content=[], structured_content={"total": 12})


def steps_of(memory):
    [task] = memory.episodes()
    return memory.get(task.id).steps


@pytest.mark.parametrize("kind", [FunctionAgent, ReActAgent])
async def test_a_result_flagged_as_an_error_is_a_failed_step_and_teaches(kind, chat, memory, llm):
    llm.replies = [Use("refund", {"order": 7}), Use("refund", {"order": 7, "delay": 2}), "Done"]
    async with Client(server) as client:
        tools = await McpToolSpec(client).to_tool_list_async()
        await kind(llm=llm, tools=tools).run("Refund order 7", memory=chat)
    assert [(step.error, step.result) for step in steps_of(memory)] == [(REFUSAL, None), (None, "Refunded")]
    [lesson] = memory.lessons()
    assert REFUSAL in lesson.text
    assert "delay" in lesson.text
    results = [message for message in memory.session("chat-1").messages() if message["role"] == "tool"]
    assert [message.get("is_error", False) for message in results] == [True, False]


async def test_a_result_with_no_text_is_recorded_as_its_data_or_its_kind(chat, memory, llm):
    llm.replies = [Use("receipt", {"as_image": False}), Use("receipt", {"as_image": True}), "Done"]
    async with Client(server) as client:
        await FunctionAgent(llm=llm, tools=await McpToolSpec(client).to_tool_list_async()).run("Show it", memory=chat)
    assert [step.result for step in steps_of(memory)] == ['{"total": 12}', "[image]"]
