import sys

from mcp import Client, StdioServerParameters

from benchmarks.mcp_load import bare_environment
from hindsight_core import Hindsight
from tests.support.days import ZONE, assert_shows_yesterday, live_three_days


async def test_the_server_takes_its_days_from_the_setting(tmp_path):
    with Hindsight(tmp_path / "memory.db") as hindsight:
        day = live_three_days(hindsight.scope())
    arguments, env = ["-m", "hindsight_core.cli", "mcp", "--db", "memory.db"], {"MEMORY_TIMEZONE": ZONE}
    command = StdioServerParameters(command=sys.executable, args=arguments, cwd=tmp_path, env=bare_environment() | env)
    async with Client(command) as client:
        result = await client.call_tool("memory_recall", {"task_context": "Was war gestern?"})
    assert_shows_yesterday(result.content[0].text, day)
