"""Takes one turn of each thread that it is given, as a worker that has never seen them."""

import json
import sys
from contextlib import closing, contextmanager

from langgraph.checkpoint.sqlite import SqliteSaver

from hindsight_core import Hindsight
from tests.support.embedders import WordEmbedder
from tests.support.stand_ins.agents import AGENTS


@contextmanager
def agent_in(folder, framework, name, url):
    with (
        Hindsight(f"{folder}/memory.db", embedder=WordEmbedder()) as hindsight,
        SqliteSaver.from_conn_string(f"{folder}/checkpoints.db") as saver,
    ):
        memory, options = hindsight.scope("alice"), {"saver": saver} if framework == "langchain" else {}
        with closing(AGENTS[framework](name, url, memory, **options)) as agent:
            yield agent, memory


if __name__ == "__main__":
    for line in sys.stdin:
        *place, text = json.loads(line)
        try:
            with agent_in(*place) as (agent, _):
                answer = agent.say(text)
        except Exception as error:
            answer = repr(error)
        print(json.dumps(answer), flush=True)
