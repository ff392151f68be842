"""A client of `whichone serve`. It needs only the standard library, so copy it into your project.

Run it as `python3 examples/client.py`, with `whichone` on your path.
"""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol


class Refused(Exception):
    """A request failed. Its session is as it was."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Send(Protocol):
    def __call__(self, op: str, session: str, **fields: object) -> dict[str, Any]: ...


@contextmanager
def serve(domain: str, *flags: str) -> Iterator[Send]:
    """Starts a server, and gives a function that sends one request and returns its reply."""
    command = ["whichone", "serve", domain, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as server:

        def send(op: str, session: str, **fields: object) -> dict[str, Any]:
            assert server.stdin and server.stdout
            print(json.dumps({"op": op, "session": session, **fields}), file=server.stdin, flush=True)
            line = server.stdout.readline()
            if not line:
                raise ConnectionError(f"whichone stopped with status {server.wait()}")
            reply: dict[str, Any] = json.loads(line)
            if "error" in reply:
                raise Refused(reply["error"]["code"], reply["error"]["message"])
            return reply

        yield send


def main() -> None:
    rooms = [
        {"name": "Meeting Room", "floor": "First", "seats": 4},
        {"name": "Meeting Room", "floor": "Second", "seats": 12},
        {"name": "Library", "floor": "Second", "seats": 6},
    ]
    with serve("pick") as send:
        send("start", "booking", items=rooms)
        action: dict[str, Any] = {"say": "Which room shall I book?", "done": False}
        while not action["done"]:
            send("hear", "booking", text=input(f"{action['say']} "))
            action = send("act", "booking")
        print(action["say"] if action["select"] is None else f"Booked {rooms[action['select']]}")
        send("end", "booking")


if __name__ == "__main__":
    main()
