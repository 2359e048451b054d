"""Run schemathesis on a `wink serve` that has real runs. The arguments are both programs."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

MODEL_SERVER = Path(__file__).resolve().parent.parent / "bench" / "model_server.py"
AGENT = """\
ns = "api"
key = "agent"

[[sections]]
key = "task"
title = "Task"
template = "Look it up."
tools = ["lookup"]

[tools.lookup]
description = "Looks it up."
command = ["true"]
schema = { properties = { key = { type = "string" } } }
approval = true
"""
# A schema cannot say which params fit an agent, or which answer fits a question.
SETTINGS = """\
[checks.positive_data_acceptance]
expected-statuses = ["2xx", "401", "403", "404", "409", "422"]
"""


@contextlib.contextmanager
def first_line(command: list[str], folder: str) -> Iterator[str]:
    env = {"PATH": os.environ["PATH"]}
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout
            yield child.stdout.readline().strip() or sys.exit(f"{command[0]} did not start")
        finally:
            child.terminate()


def prepared(url: str, token: str) -> dict[str, Any]:
    """The API's description, with the names of an agent, runs and a request that exist."""

    def call(path: str, body: object = None) -> bytes:
        data = None if body is None else json.dumps(body).encode()
        request = Request(url + path, data, {"Authorization": f"Bearer {token}"})
        return bytes(urlopen(request).read())

    def waiting(run: str) -> str:
        call("/v1/runs", {"agent": "api/agent", "id": run})
        while not (pending := json.loads(call(f"/v1/runs/{run}"))["pending"]):
            pass
        return str(pending[0]["id"])

    call("/v1/runs/done/decisions", {"id": waiting("done"), "decision": "allow"})
    call("/v1/runs/done/events")
    description: dict[str, Any] = json.loads(call("/openapi.json"))
    description["servers"] = [{"url": url}]
    schemas = description["components"]["schemas"]
    schemas["Order"]["properties"]["agent"]["enum"] = ["api/agent"]
    schemas["Decision"]["properties"]["id"]["examples"] = [waiting("waits")]
    schemas["RunId"]["examples"] = ["done", "waits"]
    return description


def main() -> int:
    wink, schemathesis = map(os.path.abspath, sys.argv[1:3])
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="api-"))
        Path(folder, "agent.toml").write_text(AGENT)
        Path(folder, "schemathesis.toml").write_text(SETTINGS)
        # A stream stays open for as long as its run waits.
        Path(folder, "serve.toml").write_text('expire_after = "3s"')
        store = [wink, "--quiet", "--store", "runs.db"]
        create = [*store, "token", "create", "api", "--role", "operator"]
        token = subprocess.check_output(create, cwd=folder, text=True).strip()
        port = int(stack.enter_context(first_line([sys.executable, str(MODEL_SERVER)], folder)))
        serve = [
            *(*store, "serve", "agent.toml", "--config", "serve.toml", "--port", "0"),
            *("--model", "chat:steps-1", "--base-url", f"http://127.0.0.1:{port}/v1"),
        ]
        url = stack.enter_context(first_line(serve, folder))
        Path(folder, "openapi.json").write_text(json.dumps(prepared(url, token)))
        command = [
            *(schemathesis, "run", "openapi.json", "--url", url, "--checks", "all", "--seed", "1"),
            *("--header", f"Authorization: Bearer {token}", "--request-timeout", "60"),
        ]
        return subprocess.run([*command, *sys.argv[3:]], cwd=folder).returncode


if __name__ == "__main__":
    sys.exit(main())
