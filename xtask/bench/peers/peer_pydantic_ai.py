"""The tool loop on Pydantic AI."""

# The peer is installed only for the benchmark.
# mypy: disable-error-code="import-not-found"

import asyncio
from collections.abc import AsyncIterable

import contract
from openai import AsyncOpenAI
from pydantic_ai import Agent, AgentStreamEvent, RunContext, Tool, UsageLimits
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider


async def lookup(key: str) -> str:
    return contract.lookup_text(key)


async def drain(_context: RunContext[object], events: AsyncIterable[AgentStreamEvent]) -> None:
    async for _ in events:
        pass


def main(options: contract.Options) -> contract.Report:
    client = AsyncOpenAI(
        api_key=contract.API_KEY,
        base_url=options.base_url,
        timeout=contract.TIMEOUT_S,
        max_retries=0,
    )
    agent = Agent(
        OpenAIResponsesModel(options.model, provider=OpenAIProvider(openai_client=client)),
        instructions=contract.INSTRUCTIONS,
        tools=[Tool(lookup, description=contract.TOOL_DESCRIPTION)],
    )

    async def run() -> str:
        result = await agent.run(
            contract.PROMPT,
            usage_limits=UsageLimits(request_limit=contract.MAX_TURNS),
            event_stream_handler=drain if options.stream else None,
        )
        return str(result.output)

    return asyncio.run(contract.drive(options, run))
