"""The `BaseMemory` that engines and agents are given."""

import inspect
import uuid
from collections.abc import Iterable, Mapping, Sequence
from datetime import tzinfo
from typing import Any, Self
from weakref import WeakValueDictionary

from llama_index.core.async_utils import asyncio_run
from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.llms import LLM
from llama_index.core.memory import BaseMemory, BaseMemoryBlock
from llama_index.core.workflow import Context
from pydantic import ConfigDict, PrivateAttr

from hindsight_core import InvalidInputError
from hindsight_core.access import defaults_of
from hindsight_core.model.checks import check_count, check_keys, check_list, check_name, wrong_type
from hindsight_core.model.messages import Message
from hindsight_core.text.sizes import estimate_tokens
from hindsight_core.turns.guard import Guard, MemorySource
from hindsight_core.turns.history import StoredHistory
from hindsight_core.turns.policy import Judge, Policy, TaskType
from hindsight_llamaindex.calls import current_call, watch_calls
from hindsight_llamaindex.conversation import Conversation
from hindsight_llamaindex.memory_blocks import MemoryBlocks
from hindsight_llamaindex.messages import from_openai, to_openai, words_of
from hindsight_llamaindex.rounds import take_rounds
from hindsight_llamaindex.scoping import OneScope
from hindsight_llamaindex.steps import as_span

# An agent saves and restores its Context before every run but the first. This is how the copy finds the store again.
_OPEN: WeakValueDictionary[str, Conversation] = WeakValueDictionary()
_IDS = ("user_id", "agent_id", "session_id")
_WINDOW_SHARE = 0.75
_RECALL_SHARE = 1 / 3


class HindsightMemory(BaseMemory):
    """One conversation's condensed history, with recall before each answer and recording after it.

    Make it with `from_defaults`. Its fields, which are all that a saved `Context` holds, are ids and no credentials.
    """

    model_config = ConfigDict(frozen=True)

    user_id: str
    agent_id: str
    session_id: str
    _live: Conversation | None = PrivateAttr(default=None)
    _saved_task_id: str | None = PrivateAttr(default=None)

    def __init__(self, **ids: Any) -> None:
        if set(ids) != set(_IDS):
            raise InvalidInputError("Make it with HindsightMemory.from_defaults(memory=hindsight.scope(...)).")
        super().__init__(**ids)
        watch_calls()

    @classmethod
    def class_name(cls) -> str:
        return "HindsightMemory"

    @classmethod
    def from_defaults(
        cls,
        memory: MemorySource | None = None,
        session_id: str | None = None,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        chat_history: Sequence[ChatMessage] | None = None,
        token_limit: int | None = None,
        llm: LLM | None = None,
        top_k: int | None = None,
        recall_tokens: int | None = None,
        task_type: TaskType | None = None,
        judge: Judge | None = None,
        record: bool = True,
        strict: bool = False,
        memory_blocks: Sequence[BaseMemoryBlock[Any]] | None = None,
        timezone: str | tzinfo | None = None,
        where: Mapping[str, Any] | None = None,
        metadata: Mapping[str, Any] | None = None,
        **unknown: Any,
    ) -> Self:
        """
        Args:
            memory: A scope, from `Hindsight.scope`, or a `Hindsight` with `user_id` and `agent_id`.
            session_id: The conversation to go on with. The default starts a new one.
            chat_history: Replaces the conversation's messages.
            token_limit: For history, recall and the system prompt together. The default is `WorkingOptions`'.
            llm: Sets `token_limit` to three quarters of this model's window.
            top_k: The most episodes, and the most facts, to recall.
            recall_tokens: The budget of the recalled blocks, which is at most a third of `token_limit`.
            task_type: A label, or a function from the request to one.
            judge: Given a finished turn's messages, returns its outcome, True, False or None.
            record: False recalls, and keeps the history, but adds nothing to long-term memory.
            strict: Raise when the store fails, where the default logs it and lets the model answer.
            memory_blocks: LlamaIndex's own, such as a `StaticMemoryBlock`. What they say leads the conversation.
            timezone: The user's, such as "Europe/Berlin". The default is the scope's.
            where: Recall only what has this metadata. For one call, use `memory_options`.
            metadata: For all that is recorded.
        """
        if unknown:
            known = [name for name in inspect.signature(cls.from_defaults).parameters if name != "unknown"]
            check_keys("HindsightMemory.from_defaults", unknown, known)
        scope = OneScope(memory, user_id, agent_id, timezone=timezone, where=where, metadata=metadata)  # type: ignore[arg-type]
        defaults, guard = defaults_of(scope.memory), Guard(strict)
        session_id = uuid.uuid4().hex if session_id is None else check_name("session_id", session_id)
        token_limit = _token_limit(token_limit, llm) or defaults.working.max_tokens
        if recall_tokens is not None:
            check_count("recall_tokens", recall_tokens, 0)
        options = defaults.recall.overridden(top_k=top_k, max_tokens=recall_tokens)
        if token_limit:
            options = options.overridden(max_tokens=min(options.max_tokens, int(token_limit * _RECALL_SHARE)))
        policy = Policy(
            guard=guard,
            task_type=task_type,
            judge=judge,
            records=record,
            top_k=options.top_k,
            recall_tokens=options.max_tokens,
            words=words_of,
            as_step=as_span,
        )
        history = StoredHistory(scope.memory.session(session_id, max_tokens=token_limit), guard)
        conversation = Conversation(scope, history, policy, token_limit, MemoryBlocks(memory_blocks, session_id))
        _OPEN[conversation.handle] = conversation
        made = cls(user_id=scope.memory.user_id, agent_id=scope.memory.agent_id, session_id=session_id)
        made._live = conversation
        if chat_history:
            conversation.history.replace(_converted("chat_history", chat_history))
        return made

    def get(
        self, input: str | ChatMessage | None = None, initial_token_count: int = 0, **kwargs: Any
    ) -> list[ChatMessage]:
        """What the model should see now. The messages are copies."""
        conversation, question = self._conversation(), _question_in(input)
        if not conversation.memory_blocks.blocks:
            return conversation.get(question, initial_token_count, None)
        preface = asyncio_run(conversation.read_memory_blocks(question))
        messages = conversation.get(question, initial_token_count, preface)
        asyncio_run(conversation.memory_blocks.flush(conversation.history.take_forgotten()))
        return messages

    def get_all(self) -> list[ChatMessage]:
        """The whole conversation, not condensed, and without recall."""
        return [from_openai(message) for message in self._conversation().history.messages()]

    def put(self, message: ChatMessage) -> None:
        self._conversation().put([to_openai(message)])

    def put_messages(self, messages: list[ChatMessage]) -> None:
        self._conversation().put(_converted("messages", messages))

    def set(self, messages: list[ChatMessage]) -> None:
        """Replace the conversation's messages. Long-term memory stays as it is."""
        self._conversation().replace(_converted("messages", messages))

    def reset(self) -> None:
        """Empty the conversation. Long-term memory stays as it is."""
        self.set([])

    async def aget(
        self, input: str | ChatMessage | None = None, initial_token_count: int = 0, **kwargs: Any
    ) -> list[ChatMessage]:
        conversation, call, question = self._conversation(), current_call(), _question_in(input)
        # An agent passes `input` only after a round of tools, when every call has its result.
        if call and call.context and call.owner is conversation and input is not None:
            rounds = await take_rounds(call.context, call.agents)
            await conversation.scope.off_loop(conversation.put_rounds, call, rounds)
        if not conversation.memory_blocks.blocks:
            return await conversation.scope.off_loop(self.get, input, initial_token_count)
        preface = await conversation.read_memory_blocks(question)
        messages = await conversation.scope.off_loop(conversation.get, question, initial_token_count, preface)
        await conversation.memory_blocks.flush(await conversation.scope.off_loop(conversation.history.take_forgotten))
        return messages

    async def aget_all(self) -> list[ChatMessage]:
        return await self._conversation().scope.off_loop(self.get_all)

    async def aput(self, message: ChatMessage) -> None:
        await self._conversation().scope.off_loop(self.put, message)

    async def aput_messages(self, messages: list[ChatMessage]) -> None:
        await self._conversation().scope.off_loop(self.put_messages, messages)

    async def aset(self, messages: list[ChatMessage]) -> None:
        await self._conversation().scope.off_loop(self.set, messages)

    async def areset(self) -> None:
        await self.aset([])

    def tokenizer_fn(self, text: str) -> range:
        """`SimpleChatEngine` takes the length of this to count its system prompt."""
        return range(estimate_tokens(text))

    async def attach(self, ctx: Context) -> None:
        """Connect a restored `Context` to the store. One that was saved in mid-run needs this; `memory=` is ignored."""
        saved = await ctx.store.get("memory", default=None)
        if isinstance(saved, HindsightMemory):
            saved._connect(self)
        elif saved is not None:
            raise InvalidInputError(f"This Context has a {type(saved).__name__} as its memory. Use a new Context.")
        await ctx.store.set("memory", self)

    def to_dict(self, **kwargs: Any) -> dict[str, Any]:
        live = self._live
        task_id = live.task_id if live else self._saved_task_id
        return super().to_dict(**kwargs) | {"handle": live and live.handle, "task_id": task_id}

    @classmethod
    def from_dict(cls, data: dict[str, Any], **kwargs: Any) -> Self:
        made = cls(**{name: data.get(name) for name in _IDS})
        made._saved_task_id = data.get("task_id")
        live = _OPEN.get(data.get("handle") or "")
        if live and made._ids() == (live.scope.memory.user_id, live.scope.memory.agent_id, live.history.session.id):
            made._live = live
            live.task_id = made._saved_task_id or live.task_id
        return made

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        # Pickling would otherwise reach the store, and its password.
        return type(self).from_dict, (self.to_dict(),)

    def __deepcopy__(self, memo: object = None) -> Self:
        return self

    def _ids(self) -> tuple[str, str, str]:
        return self.user_id, self.agent_id, self.session_id

    def _conversation(self) -> Conversation:
        call = current_call()
        # The first memory that a run uses is the one in its Context, whatever was passed as `memory=`.
        if call and call.owner is None and call.offered is not None and call.offered is not self:
            self._connect(call.offered)
        if self._live is None:
            raise InvalidInputError(
                f"This memory was restored from a saved Context, which holds no connection. Make a HindsightMemory "
                f"with session_id={self.session_id!r} for the same user and agent, and pass it to run() as memory=, "
                "or first call: await memory.attach(ctx)"
            )
        return self._live

    def _connect(self, other: object) -> None:
        if not isinstance(other, HindsightMemory) or other._ids() != self._ids():
            raise InvalidInputError(
                "This Context belongs to another user, agent or conversation than the memory given with it. "
                "Use a new Context for each conversation."
            )
        if other._live:
            self._live = other._live
            self._live.task_id = self._saved_task_id or self._live.task_id


def _question_in(input: object) -> str | None:
    if isinstance(input, ChatMessage):
        return input.content or ""
    if input is not None and not isinstance(input, str):
        raise wrong_type("input", "the user's question, as a string or a ChatMessage", input)
    return input


def _converted(name: str, messages: Iterable[ChatMessage]) -> list[Message]:
    listed = check_list(name, messages, "ChatMessages")
    return [to_openai(message, f"{name}[{position}]") for position, message in enumerate(listed)]


def _token_limit(token_limit: int | None, llm: LLM | None) -> int | None:
    if token_limit is not None:
        return check_count("token_limit", token_limit)
    if llm is not None and not isinstance(llm, LLM):
        raise wrong_type("llm", "a LlamaIndex LLM", llm)
    return None if llm is None or llm.metadata.context_window < 1 else int(llm.metadata.context_window * _WINDOW_SHARE)
