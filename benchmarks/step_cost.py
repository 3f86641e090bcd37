"""What one step of an agent costs as its conversation grows: append a call and its result, then take the view."""

import argparse
import json
import tempfile
import time
import uuid
from pathlib import Path
from statistics import mean, median

from hindsight_core import Hindsight, WorkingOptions


def step_messages(number):
    path = f"src/module_{number % 97}/part_{number}.py"
    function = {"name": "read", "arguments": json.dumps({"path": path})}
    call = {"id": f"call-{number}", "type": "function", "function": function}
    output = f"def handle_case_{number}(request):\n    return respond(request)\n" * (1 + number * 7 % 30)
    request = [{"role": "user", "content": f"Now check ticket T{number}."}] if number % 10 == 0 else []
    return [
        *request,
        {"role": "assistant", "content": f"Reading {path}.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": output},
    ]


def grow(session, size):
    session.append({"role": "system", "content": "You are a coding agent."})
    number = 0
    while session.stats().messages < size:
        session.extend(message for step in range(number, number + 20) for message in step_messages(step))
        session.view()
        number += 20


def measure(hindsight, sizes, steps):
    """The sizes take turns, so that a busy machine slows them alike. Each step opens its session anew."""
    user_id = f"benchmark-{uuid.uuid4().hex}"
    memory = hindsight.scope(user_id)
    seconds = {size: [] for size in sizes}
    try:
        for size in sizes:
            grow(memory.session(str(size)), size)
        for number in range(100_000, 100_000 + steps):
            for size in sizes:
                start = time.perf_counter()
                session = memory.session(str(size))
                session.extend(step_messages(number))
                session.view()
                seconds[size].append(time.perf_counter() - start)
    finally:
        hindsight.forget_user(user_id)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000], help="messages in the log")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--max-tokens", type=int, default=8_000)
    parser.add_argument("--redis-url", help="also measure this scratch Redis")
    parser.add_argument("--postgres-url", help="also measure this scratch Postgres")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "memory.db"
        logs = {"in process": (file, {"persist": False}), "SQLite": (file, {})}
        if given.redis_url:
            logs["Redis"] = (file, {"redis_url": given.redis_url})
        if given.postgres_url:
            logs["Postgres"] = (given.postgres_url, {})
        print(f"{'log':<12}{'messages':>9}{'median ms':>11}{'mean ms':>9}{'mean / first':>14}")
        for name, (location, options) in logs.items():
            with Hindsight(location, working=WorkingOptions(max_tokens=given.max_tokens, **options)) as hindsight:
                seconds = measure(hindsight, given.sizes, given.steps)
            for size, times in seconds.items():
                ratio = mean(times) / mean(seconds[given.sizes[0]])
                print(f"{name:<12}{size:>9,}{1000 * median(times):>11.2f}{1000 * mean(times):>9.2f}{ratio:>14.2f}")


if __name__ == "__main__":
    main()
