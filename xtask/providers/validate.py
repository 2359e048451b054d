"""Holds request bodies against the official SDKs' own request types.

The argument is a file of `{"protocol", "case", "body"}` objects, one a line.
"""

import copy
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import TypeAdapter, ValidationError
from pydantic_core import SchemaValidator

Body = dict[str, Any]


class MessageParams(MessageCreateParamsStreaming, total=False):
    """The SDK has dropped `temperature`, which the API still takes for its older models."""

    temperature: float


@dataclass(frozen=True)
class Protocol:
    params: type
    # The field that holds the conversation.
    history: str
    # Keys and values that some body must have, or else a feature went unchecked.
    features: str


PROTOCOLS = {
    "responses": Protocol(
        ResponseCreateParamsStreaming,
        "input",
        "function_call_output input_image encrypted_content phase json_schema effort tool_choice",
    ),
    "messages": Protocol(
        MessageParams,
        "messages",
        "is_error image signature redacted_thinking cache_control json_schema effort none any tool",
    ),
    "chat": Protocol(
        CompletionCreateParamsStreaming,
        "messages",
        "tool_call_id image_url json_schema reasoning_effort tool_choice max_completion_tokens",
    ),
}


def eager(schema: object) -> object:
    """A core schema with lists for its iterables, whose items pydantic checks only when read."""
    if isinstance(schema, list):
        return [eager(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    rewritten = {key: eager(value) for key, value in schema.items()}
    return rewritten | {"type": "list"} if schema.get("type") == "generator" else rewritten


def problem(validator: SchemaValidator, body: Body) -> str | None:
    try:
        validator.validate_python(body, strict=True, extra="forbid")
    except ValidationError as error:
        return str(error)
    return None


def spoiled(body: Body, history: str) -> Iterator[tuple[str, Body]]:
    """Wrong versions of a body, to show that the check reaches all of its depth."""
    yield "an unknown field", body | {"unknown": 1}
    yield "a number as text", body | {"max_tokens": "5"}
    yield "a tool without a name", body | {"tools": [{"type": "function"}]}
    deep = copy.deepcopy(body)
    parts = next(item["content"] for item in deep[history] if item["role"] == "user")
    parts[-1]["unknown"] = 1
    yield "an unknown field in an image", deep


def problems(protocol: Protocol, bodies: dict[str, Body]) -> Iterator[str]:
    schema: Any = eager(TypeAdapter(protocol.params).core_schema)
    validator = SchemaValidator(schema)
    text = json.dumps(list(bodies.values()))
    for feature in protocol.features.split():
        if f'"{feature}"' not in text:
            yield f"no body has `{feature}`"
    for case, body in bodies.items():
        if found := problem(validator, body):
            yield f"{case}: {json.dumps(body)}\n{found}"
    case, body = next(iter(bodies.items()))
    for flaw, wrong in spoiled(body, protocol.history):
        if not problem(validator, wrong):
            yield f"{case}: accepted with {flaw}"


def main() -> int:
    records = [json.loads(line) for line in Path(sys.argv[1]).read_bytes().splitlines()]
    failed = False
    for name, protocol in PROTOCOLS.items():
        bodies = {r["case"]: r["body"] for r in records if r["protocol"] == name}
        # One mistake usually spoils many bodies, and the report on each is long.
        if first := next(problems(protocol, bodies), None):
            print(f"{name}: {first}", file=sys.stderr)
            failed = True
        else:
            print(f"{name}: {len(bodies)} bodies are valid, and spoiled copies are not")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
