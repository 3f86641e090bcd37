"""The page's handler is called in a forked child."""

import multiprocessing


def check(names):
    with names["hindsight"] as hindsight:
        hindsight.scope("alice").remember("I moved to Hangzhou")

        def work():
            assert "Hangzhou" in names["handle"]("alice", "moved to Hangzhou")

        child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
        child.start()
        child.join(60)
        assert child.exitcode == 0
