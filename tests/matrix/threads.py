"""Plays turns against a stand-in, and says what its requests must show."""

from itertools import pairwise

from tests.support.stand_ins import Call
from tests.support.stand_ins.agents import LlamaIndexAgent

NOTE = "A refund for an order is paid as store credit"
FACT = ("parcel", "goes by", "night train")
REFUND, PARCEL = "Refund order 1042", "Where is my parcel?"


class Thread:
    def __init__(self, ask, stand_in, agent=None):
        self.ask = ask
        self.stand_in = stand_in
        self.agent = agent

    def say(self, text, *replies, **given):
        """The requests of one turn, which must all be accepted, and must end in the last reply."""
        stand_in, earlier = self.stand_in, len(self.stand_in.requests)
        stand_in.replies = list(replies)
        try:
            answer = self.ask(text, **given)
        finally:
            assert not stand_in.refusals, f"Refused: {stand_in.refusals}"
        assert (answer, stand_in.replies) == (replies[-1], []), f"Answered {answer!r}"
        return stand_in.requests[earlier:]

    def refund(self):
        return self.say(REFUND, Call("refund", {"order": 1042, "delay": 2}), "It is refunded.")

    def track(self):
        """With parallel calls to one tool, which only their order tells apart where they have no ids."""
        return self.say(PARCEL, [Call("track", {"order": order}) for order in (7, 8, 9)], "It is in Leeds.")

    def assert_only_grew(self):
        """With all of the thinking sent back, so that dropping it is no way to be accepted."""
        requests, given = self.stand_in.requests, self._signatures()
        assert not changes(requests), f"Changed in requests {changes(requests)}"
        # The last answer's own has had no request to go back in.
        assert requests[-1].signatures in (given, given[:-1]), f"Only {requests[-1].signatures} of {given}"

    def assert_thinking_resumes(self):
        """After a call, a request that only appends keeps the thinking of the one before, and adds the call's."""
        for before, request in pairwise(self.stand_in.requests):
            if self._signatures() and request.appends_to(before) and len(request.calls) > len(before.calls):
                sent = request.signatures
                assert sent and sent[:-1] == before.signatures, f"{before.signatures}, then {sent}"

    def _signatures(self):
        # Whatever the memory, LlamaIndex's async client leaves all reasoning items out.
        is_left_out = isinstance(self.agent, LlamaIndexAgent) and self.stand_in.name == "openai-responses"
        return [] if is_left_out else self.stand_in.signatures


def changes(requests):
    """Which requests did more than append to the one before."""
    return [at for at, (before, request) in enumerate(pairwise(requests), 1) if not request.appends_to(before)]
