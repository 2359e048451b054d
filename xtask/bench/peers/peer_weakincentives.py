"""The tool loop on weakincentives, which blocks and cannot stream: a thread per run."""

# The peer is installed only for the benchmark.
# mypy: disable-error-code="import-not-found"

from dataclasses import dataclass

import contract
from weakincentives import MarkdownSection, Prompt, Tool, ToolContext, ToolResult
from weakincentives.adapters.config import OpenAIClientConfig
from weakincentives.adapters.openai import OpenAIAdapter
from weakincentives.prompt import PromptTemplate
from weakincentives.runtime import Session


@dataclass(frozen=True)
class Task:
    request: str


@dataclass(frozen=True)
class Arguments:
    key: str


@dataclass(frozen=True)
class Entry:
    text: str

    def render(self) -> str:
        return self.text


def lookup(params: Arguments, *, context: ToolContext) -> ToolResult[Entry]:
    return ToolResult.ok(Entry(contract.lookup_text(params.key)))


def main(options: contract.Options) -> contract.Report:
    if options.stream:
        raise SystemExit("weakincentives cannot stream")
    config = OpenAIClientConfig(
        api_key=contract.API_KEY,
        base_url=options.base_url,
        timeout=contract.TIMEOUT_S,
        max_retries=0,
    )
    adapter = OpenAIAdapter(model=options.model, client_config=config)
    tool = Tool[Arguments, Entry](
        name="lookup", description=contract.TOOL_DESCRIPTION, handler=lookup
    )
    section = MarkdownSection[Task](
        key="task",
        title="Task",
        template=contract.INSTRUCTIONS + " ${request}",
        tools=[tool],
    )
    template = PromptTemplate[None](ns="bench", key="loop", sections=[section])

    def run() -> str:
        prompt = Prompt(template).bind(Task(contract.PROMPT))
        return adapter.evaluate(prompt, session=Session()).text or ""

    return contract.drive_threads(options, run)
