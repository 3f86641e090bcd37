"""Runs the browser example, and writes all that its scripted model is sent to the file named first: a prompt a line."""

import asyncio
import json
import sys
from pathlib import Path

import browser_second_visit as example
from browser_model import shopper


def logging_shopper(messages):
    with Path(sys.argv[1]).open("a", encoding="utf-8") as log:
        print(json.dumps([message.text for message in messages]), file=log)
    return shopper(messages)


example.shopper = logging_shopper
asyncio.run(example.main())
