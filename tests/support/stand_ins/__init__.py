"""Loopback servers that speak each provider's protocol and refuse what its rules refuse. Their answers are scripted."""

from tests.support.stand_ins.anthropic import Anthropic
from tests.support.stand_ins.gemini import Gemini, GeminiWithoutIds
from tests.support.stand_ins.openai_chat import AlternatingTemplate, OpenAIChat
from tests.support.stand_ins.openai_responses import OpenAIResponses
from tests.support.stand_ins.server import Call, Request, StandIn

STAND_INS = {
    kind.name: kind for kind in (Anthropic, OpenAIChat, OpenAIResponses, Gemini, GeminiWithoutIds, AlternatingTemplate)
}

__all__ = ["STAND_INS", "Call", "Request", "StandIn"]
