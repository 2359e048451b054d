"""A model that fixes a project's bug by a script, and wink's ways of doing that fix.

The script is the same for every program: run the tests, search, read the file, edit it, run the
tests, answer. Only the tools differ.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from measure import DriverError
from model_server import APIS, Json, Server, Turn, compact, json_reply, sse_reply
from projects import Checkout, Project

ANSWER = "One line was wrong. I corrected it, and the tests pass."
MESSAGES = "POST /v1/messages"
RUN_ID = "fix"
# What `wink cast` asks for first. A program that asks for a title gets this too.
DRAFT = {
    "task_type": "bug_fix",
    "scope": "Find and correct the bug that makes the tests fail.",
    "first_step": "Run the tests, and read the one that fails.",
    "success_conditions": ["The tests pass."],
    "forbidden": [],
    "risk": [],
    "more_checks": [],
    "steps": [],
    "alternative": "",
}

# A tool's name, and its arguments or its free-form text.
Call = tuple[str, Json | str]


@dataclass(frozen=True)
class Reply(Turn):
    """A call, or with no `name` an answer."""

    name: str
    content: Json | str

    @property
    def tool(self) -> str:
        return self.name

    @property
    def is_free_form(self) -> bool:
        return isinstance(self.content, str)

    @property
    def pieces(self) -> list[str]:
        return [self.content if isinstance(self.content, str) else compact(self.content)]


def messages_stream(turn: Turn) -> Iterator[str]:
    """A reply in Anthropic's Messages API."""
    usage = {"input_tokens": turn.input_tokens, "output_tokens": 1}
    message = {"id": f"msg_{turn.index}", "type": "message", "role": "assistant", "content": []}
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": turn.text}
    if not turn.final:
        block = {"type": "tool_use", "id": f"call_{turn.index}", "name": turn.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": turn.text}
    reason = "end_turn" if turn.final else "tool_use"
    events: dict[str, Json] = {
        "message_start": {"message": message | {"model": turn.model, "usage": usage}},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": reason}, "usage": usage},
        "message_stop": {},
    }
    for name, fields in events.items():
        yield f"event: {name}\ndata: {compact({'type': name} | fields)}\n\n"


STREAMS: dict[str, Callable[[Turn], Iterator[str]]] = {
    MESSAGES: messages_stream,
    **{route: api.stream for route, api in APIS.items()},
}


def objects(value: Any) -> Iterator[Json]:  # noqa: ANN401
    """Every JSON object in `value`."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from objects(item)


@dataclass(frozen=True)
class Request:
    body: bytes

    @property
    def json(self) -> Json:
        return dict(json.loads(self.body))

    @property
    def is_side(self) -> bool:
        """Whether it offers no tool, and so is for something else than a step of the fix."""
        return not any(it.get("tools") for it in objects(self.json))

    @property
    def results(self) -> list[Json]:
        kinds = ("tool_result", "function_call_output", "custom_tool_call_output")
        found = objects(self.json)
        return [it for it in found if it.get("type") in kinds or it.get("role") == "tool"]


class Fixer(Server):
    """Makes `calls` in order and then answers. It keeps every request."""

    def __init__(self, calls: Sequence[Call]) -> None:
        super().__init__()
        self.calls = calls
        self.requests: list[Request] = []

    async def answer(self, route: str, body: bytes) -> bytes:
        if (stream := STREAMS.get(route)) is None:
            return json_reply({}, HTTPStatus.NOT_FOUND)
        self.requests.append(request := Request(body))
        done = len(request.results)
        script = [("", compact(DRAFT))] if request.is_side else [*self.calls, ("", ANSWER)]
        name, content = script[min(done, len(script) - 1)]
        return sse_reply(stream(Reply(request.json["model"], done, not name, body, name, content)))

    def check(self, project: Project, who: str) -> None:
        """Fail unless each step gave the model what it was made for."""
        steps = [request for request in self.requests if not request.is_side]
        if len(steps) != len(self.calls) + 1:
            raise DriverError(f"{who} made {len(steps)} requests for {len(self.calls)} calls")
        before, found, read, _, after = (compact(result) for result in steps[-1].results)
        wrong = project.wrong.strip()
        has_worked = {
            "first test": "FAILED" in before,
            "search": project.path in found,
            "read": wrong in read,
            "second test": ("passed" in after or "OK" in after) and "FAILED" not in after,
        }
        for step, holds in has_worked.items():
            if not holds:
                raise DriverError(f"the {step} by {who} did not give what it should")


def wink_calls(project: Project) -> list[Call]:
    test: Call = ("shell_execute", {"command": project.test})
    edit = {"file_path": project.path, "old_string": project.wrong, "new_string": project.right}
    return [
        test,
        ("grep", {"pattern": project.pattern, "path": project.folder}),
        ("read_file", {"file_path": project.path}),
        ("edit_file", edit),
        test,
    ]


def wink_flags(url: str) -> list[str]:
    return ["--id", RUN_ID, "--model", "openai:gpt-5.5", "--base-url", url]


def wink_env(it: Checkout) -> dict[str, str]:
    return it.env() | {"OPENAI_API_KEY": "dummy"}
