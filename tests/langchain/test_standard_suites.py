"""LangChain's own suites for retrievers and tools."""

import pytest
from langchain_tests.integration_tests import RetrieversIntegrationTests, ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests

from hindsight_langchain import EpisodicRetriever, SemanticRetriever, memory_tools

EXAMPLES = {
    "memory_write": {"content": "The kettle is purple"},
    "memory_recall": {"task_context": "kettle", "top_k": 2},
    "memory_forget": {"id": "known"},
    "memory_summarize": {"task_id": "known"},
}


class Retrievers:
    retriever_query_example = "kettle"

    @pytest.fixture(autouse=True)
    def fill(self, memory):
        for word in ("purple", "dented", "loud", "heavy"):
            memory.remember(f"kettle {word}")
            memory.add_fact("kettle", "is", word)
        self.memory = memory

    @property
    def retriever_constructor_params(self):
        return {"memory": self.memory, "strict": True}


class TestEpisodicRetriever(Retrievers, RetrieversIntegrationTests):
    retriever_constructor = EpisodicRetriever


class TestSemanticRetriever(Retrievers, RetrieversIntegrationTests):
    retriever_constructor = SemanticRetriever


class Tools:
    @pytest.fixture(autouse=True, params=EXAMPLES)
    def choose(self, request, memory):
        memory.task("Descale the kettle", id="known").finish("success")
        [self.tool_constructor] = memory_tools(memory, [request.param])
        self.tool_constructor.handle_tool_error = False
        self.tool_invoke_params_example = EXAMPLES[request.param]

    tool_constructor = tool_invoke_params_example = None


class TestToolsUnit(Tools, ToolsUnitTests):
    pass


class TestToolsIntegration(Tools, ToolsIntegrationTests):
    pass
