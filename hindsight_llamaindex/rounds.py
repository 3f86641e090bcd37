"""Takes an agent's finished tool rounds out of its Context, where they would grow with no limit until the answer."""

import uuid
from collections.abc import Iterator, Sequence

from llama_index.core.agent.react.types import ActionReasoningStep, BaseReasoningStep, ObservationReasoningStep
from llama_index.core.agent.workflow import BaseWorkflowAgent, FunctionAgent, ReActAgent
from llama_index.core.workflow import Context

from hindsight_core.model.messages import Message
from hindsight_llamaindex.messages import to_openai, worded_call, worded_result


async def take_rounds(ctx: Context, agents: Sequence[BaseWorkflowAgent]) -> list[Message]:
    """The agent then reads them as part of the history, condensed with the rest of it."""
    rounds: list[Message] = []
    for agent in agents:
        if isinstance(agent, FunctionAgent):
            pad = await ctx.store.get(agent.scratchpad_key, default=[])
            # Another kind of agent may share the key, and word its results as the user's.
            if pad and not any(message.role == "user" for message in pad):
                rounds += map(to_openai, pad)
                await ctx.store.set(agent.scratchpad_key, [])
        elif isinstance(agent, ReActAgent) and (steps := await ctx.store.get(agent.reasoning_key, default=[])):
            rounds += _of_reasoning(steps, agent.formatter.observation_role.value)
            await ctx.store.set(agent.reasoning_key, [])
    return rounds


def _of_reasoning(steps: Sequence[BaseReasoningStep], observer: str) -> Iterator[Message]:
    id = ""
    for step in steps:
        if isinstance(step, ActionReasoningStep):
            id = uuid.uuid4().hex
            yield worded_call(step.get_content(), id, step.action, step.action_input)
        elif isinstance(step, ObservationReasoningStep):
            yield worded_result(step.get_content(), id, observer)
        else:
            yield {"role": "assistant", "content": step.get_content()}
