"""The live state behind a `HindsightMemory`, which tells the core's turn what LlamaIndex's calls mean."""

import logging
import threading
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from llama_index.core.agent.workflow import BaseWorkflowAgent, ReActAgent
from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.chat_engine import CondenseQuestionChatEngine

from hindsight_core.episodic.authors import IS_BRIEF, author_of
from hindsight_core.model.checks import MAX_NAME_CHARS
from hindsight_core.model.errors import HindsightError
from hindsight_core.model.handles import Handle
from hindsight_core.model.messages import Message, call_arguments, content_text
from hindsight_core.result import Recall
from hindsight_core.text.sizes import clip, estimate_tokens
from hindsight_core.turns.documents import Grounding
from hindsight_core.turns.history import StoredHistory
from hindsight_core.turns.policy import Policy, as_query
from hindsight_core.turns.replay import with_valid_thinking
from hindsight_core.turns.thinking import signatures_in, without_thinking
from hindsight_core.turns.turn import ToolCall, Turn
from hindsight_core.working.alternation import alternating
from hindsight_core.working.condensing import Beside
from hindsight_core.working.view import Shown
from hindsight_llamaindex.calls import Call, current_call, is_within_a_tool
from hindsight_llamaindex.context_engines import has_postprocessor
from hindsight_llamaindex.memory_blocks import MemoryBlocks, Prefaced
from hindsight_llamaindex.messages import LiteralMessage, attributed, from_openai, to_openai, words_of
from hindsight_llamaindex.results import mark_failures, result_message
from hindsight_llamaindex.scoping import OneScope

_log = logging.getLogger("hindsight")

# For how long a write may hold the event loop, in a hook that cannot await.
_TOOL_WAIT_SECONDS = 0.05
_STOP_WAIT_SECONDS = 1
# What an engine answers, without asking the model, when it retrieved nothing.
_NO_ANSWER = "Empty Response"
_HANDOFF = "handoff"


class Conversation(Handle):
    def __init__(
        self, scope: OneScope, history: StoredHistory, policy: Policy, token_limit: int | None, blocks: MemoryBlocks
    ) -> None:
        self.memory_blocks = blocks
        self.scope = scope
        self.history = history
        self.handle = uuid.uuid4().hex
        self.task_id: str | None = None
        """Of the agent's run under way, which a saved Context may take up again."""
        self._policy = policy
        self._token_limit = token_limit
        self._direct = Call(owner=self)
        self._has_warned = False
        self._unprompted: set[str] = set()
        """The signatures of answers that were put without any blocks having been given for them."""

    def put(self, messages: list[Message]) -> None:
        call = self._call()
        with call.lock:
            self.history.extend(messages)
            for message in messages:
                if message["role"] == "user" and not _is_aside(call, message):
                    self._break_off(call, None)
                    self._begin(call, message, id=None)
                    continue
                if turn := self._turn(call):
                    call.messages.append(message)
                if call is self._direct and not (turn and turn.grounding):
                    self._unprompted.update(signatures_in(message))
            if call.turn and (answer := next((m for m in messages if m["role"] == "assistant"), None)):
                call.turn.request_was_answered(answer)
            if call.turn and messages and _is_answer(messages[-1]):
                self._finish(call, call.turn)

    def put_rounds(self, call: Call, messages: list[Message]) -> None:
        """The tool rounds of a run that goes on. LlamaIndex's messages do not say which results are errors."""
        with call.lock:
            mark_failures(messages, call.results)
            self.history.extend(messages)
            if self._turn(call):
                call.messages += messages

    def replace(self, messages: list[Message]) -> None:
        """History that is handed in is not recorded: it may be handed in again on every turn."""
        call = self._call()
        with call.lock:
            self.history.replace(messages)
            self._break_off(call, None)

    def get(self, question: str | None, reserved_tokens: int, preface: Message | None) -> list[ChatMessage]:
        call = self._call()
        if call.agents and call.has_answered:
            # Agents read once more after the answer. Condensing, perhaps by a model, can wait for the next turn.
            return _converted(self.history.latest)
        beside = self._beside(call, reserved_tokens)
        history = Prefaced(self.history, preface, is_apart=call is self._direct)
        # Outside a turn, recall may come later, as in a postprocessor, so its room is kept now.
        with_room = beside.reserving(self._policy.recall_tokens or 0)
        if question is not None and call.engine:
            return self._for_engine(call, self.history.fit(with_room), question, preface)
        if question is not None and not call.agents:
            shown = history.fit(with_room)
            if not _ends_with(shown.messages, question):
                return self._before_question(call, shown, question)
        with call.lock:
            if turn := self._turn(call):
                _report_results(call, turn)
        if turn is None:
            return _converted(history.fit(with_room))
        # As parts, because agents write their state into the last block of the user's message.
        prepared = turn.prepare(history, beside, call.tool_names, as_parts=True, trusted=self._unprompted)
        messages = list(map(from_openai, prepared))
        call.last_given = (messages[-1], messages[-1].content) if messages else None
        return messages

    async def read_memory_blocks(self, question: str | None) -> Message | None:
        history = self.history.latest.messages
        is_new = question is not None and not _ends_with(history, question)
        return await self.memory_blocks.read([*history, {"role": "user", "content": question}] if is_new else history)

    def recall(self, query: str, in_view: Sequence[Message]) -> Recall | None:
        task_type = self._policy.classify(as_query(query))
        return self._policy.recall(self.scope.memory, query, task_type, None, self.history.session.id, in_view)

    def ground(self, call: Call, question: str, lay_out: Callable[[], Grounding]) -> Grounding:
        """For engines and callers that add the question themselves, and store it only with the answer."""
        call.asked = call.asked or self._new_turn(question, id=None)
        return call.asked.ground(lay_out)

    def _call(self) -> Call:
        """The call under way, unless it is another conversation's, as when an agent's tool uses this one."""
        call = current_call()
        if call and call.owner is None:
            call.owner, call.on_stop = self, partial(self._on_stop, call)
            call.on_answer, call.on_tool = partial(_on_answer, call), partial(_on_tool, call)
        return call if call and call.owner is self else self._direct

    def _for_engine(self, call: Call, shown: Shown, question: str, preface: Message | None) -> list[ChatMessage]:
        """Recall goes beside the documents. In the history, the model that rewrites the question would read it."""
        call.asked = call.asked or self._new_turn(question, id=None)
        call.preface = content_text(preface["content"]) if preface else ""
        if not (call.has_recalled or has_postprocessor(call.engine)):
            call.blocks = self._blocks_for(call, shown, question)
            call.has_recalled = not call.blocks
        # Its system message holds the documents, so no signed thinking fits its requests.
        return _converted(shown._replace(messages=list(map(without_thinking, shown.messages))), LiteralMessage)

    def _before_question(self, call: Call, shown: Shown, question: str) -> list[ChatMessage]:
        valid = with_valid_thinking(shown.messages, frozenset(), frozenset() if shown.seams else self._unprompted)
        messages = _converted(shown._replace(messages=valid))
        if call.asked and call.asked.request() != as_query(question):
            call.asked = None
        if blocks := self._blocks_for(call, shown, question):
            messages.append(from_openai({"role": "user", "content": blocks}, LiteralMessage))
        return messages

    def _blocks_for(self, call: Call, shown: Shown, question: str) -> str:
        in_view = [] if isinstance(call.engine, CondenseQuestionChatEngine) else shown.messages
        return self.ground(call, question, lambda: self._policy.lay_out(self.recall(question, in_view))).text

    def _beside(self, call: Call, reserved_tokens: int) -> Beside:
        if self._token_limit is None:
            return Beside()
        tools = [tool.metadata.to_openai_tool(skip_length_check=True) for tool in call.tools]
        return Beside(None, tools, reserved_tokens + max(map(_instruction_tokens, call.agents), default=0))

    def _begin(self, call: Call, message: Message, id: str | None) -> Turn:
        message = attributed(message) | {IS_BRIEF: is_within_a_tool()}
        words, asked, call.asked = content_text(message.get("content")), call.asked, None
        turn = asked if asked and asked.request() == as_query(words) else self._new_turn(words, id)
        turn.author = partial(author_of, message)
        call.turn, call.messages, call.reports_steps = turn, [message], bool(call.agents) and not call.is_over
        if call.reports_steps:
            self.task_id = turn.id
            if id:
                turn.resume()
        return turn

    def _new_turn(self, words: str, id: str | None) -> Turn:
        request = as_query(words)
        return Turn(self.scope.memory, self._policy, lambda: request, session_id=self.history.session.id, id=id)

    def _turn(self, call: Call) -> Turn | None:
        """An agent may be given only a history, or be resumed from a saved Context, and so put no request."""
        if call.turn is None and call.agents and not call.has_answered:
            given = []
            for message in reversed(self.history.messages()):
                given += [message.get("content"), *map(call_arguments, message.get("tool_calls") or ())]
                if message["role"] == "user":
                    turn = self._begin(call, message, id=None if call.is_over else self.task_id)
                    turn.note_secrets(given)
                    return turn
        return call.turn

    def _finish(self, call: Call, turn: Turn) -> None:
        _report_results(call, turn)
        call.turn, call.has_answered, self.task_id = None, True, None
        judged = list(map(from_openai, call.messages)) if self._policy.judge else []
        if call.reports_steps:
            turn.model_answered()
            turn.finish(judged, words_of(call.messages[-1]), attributed(call.messages[-1])["name"])
        else:
            turn.finish_whole([attributed(each) for each in call.messages if each["content"] != _NO_ANSWER], judged)
        if call.engine and not (call.last_given or call.has_recalled) and not self._has_warned:
            self._has_warned = True
            _log.warning(
                "%s showed its model nothing from long-term memory. "
                "Give it, or its query engine, node_postprocessors=[HindsightPostprocessor(memory)].",
                type(call.engine).__name__,
            )

    def _break_off(self, call: Call, error: BaseException | None) -> None:
        """Ends a turn that got no answer: failed if an exception ended it, or else abandoned."""
        if (turn := call.turn) is None:
            return
        _report_results(call, turn)
        call.turn = self.task_id = None
        if not call.reports_steps:
            turn.finish_whole(list(map(attributed, call.messages)))
        elif isinstance(error, Exception):
            turn.fail(error)
        else:
            turn.abandon()

    def _on_stop(self, call: Call, error: BaseException | None) -> None:
        def stop() -> None:
            with call.lock:
                if call.turn:
                    call.turn.stop_raising()
                self._break_off(call, error)

        call.is_over = True
        if not call.has_answered:
            _write_from_loop(stop, _STOP_WAIT_SECONDS)


def _converted(shown: Shown, kind: type[ChatMessage] = ChatMessage) -> list[ChatMessage]:
    return [from_openai(message, kind) for message in alternating(shown.messages, shown.seams)]


def _on_answer(call: Call, answer: ChatMessage) -> None:
    if turn := call.turn:
        if call.last_given and call.last_given[0].content != call.last_given[1]:
            turn.request_was_altered()  # The agent wrote its state into it.
        turn.request_was_answered(to_openai(answer))


def _on_tool(call: Call, tool: str) -> None:
    def start() -> None:
        # The turn's next write meets the same failure, where a strict memory can raise it.
        with call.lock, suppress(HindsightError):
            if turn := call.turn:
                turn.model_answered()
                turn.tool_started(tool)

    if call.turn and call.turn.must_write_before_tool:
        _write_from_loop(start, _TOOL_WAIT_SECONDS)


def _write_from_loop(write: Callable[[], None], seconds: float) -> None:
    """A slow store or summariser goes on after the wait."""
    writer = threading.Thread(target=write, name="hindsight-write")
    writer.start()
    writer.join(seconds)


def _report_results(call: Call, turn: Turn) -> None:
    if call.results:
        turn.model_answered()
    while call.results and call.reports_steps:
        result = call.results.popleft()
        output, tool = result.tool_output, clip(result.tool_name.strip() or "unnamed", MAX_NAME_CHARS)
        if tool == _HANDOFF and not output.is_error:
            turn.state_changed("agent", result.tool_kwargs.get("to_agent"))
        else:
            turn.tool_ended(ToolCall(tool, result.tool_kwargs), result_message(result))


def _instruction_tokens(agent: BaseWorkflowAgent) -> int:
    header = agent.formatter.system_header if isinstance(agent, ReActAgent) else ""
    return estimate_tokens(header + (agent.system_prompt or ""))


def _is_aside(call: Call, message: Message) -> bool:
    """Context for the turn under way, or a result that its agent words as the user's, as `CodeActAgent` does."""
    return call.turn is not None and (call.reports_steps or author_of(attributed(message)).is_context)


def _is_answer(message: Message) -> bool:
    return message["role"] == "assistant" and not message.get("tool_calls")


def _ends_with(history: Sequence[Message], question: str) -> bool:
    """Whether the question is in the history already, with at most tool calls after it."""
    last = next((message for message in reversed(history) if message["role"] == "user" or _is_answer(message)), None)
    return last is not None and last["role"] == "user" and content_text(last["content"]) == question
