"""The tool loop on the OpenAI Agents SDK, with tracing off."""

# The peer is installed only for the benchmark.
# mypy: disable-error-code="import-not-found, untyped-decorator"

import asyncio

import contract
from agents import Agent, OpenAIResponsesModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI


@function_tool(description_override=contract.TOOL_DESCRIPTION)
async def lookup(key: str) -> str:
    return contract.lookup_text(key)


def main(options: contract.Options) -> contract.Report:
    set_tracing_disabled(True)
    client = AsyncOpenAI(
        api_key=contract.API_KEY,
        base_url=options.base_url,
        timeout=contract.TIMEOUT_S,
        max_retries=0,
    )
    agent = Agent(
        name="bench",
        instructions=contract.INSTRUCTIONS,
        model=OpenAIResponsesModel(options.model, client),
        tools=[lookup],
    )

    async def run() -> str:
        if not options.stream:
            result = await Runner.run(agent, contract.PROMPT, max_turns=contract.MAX_TURNS)
            return str(result.final_output)
        streamed = Runner.run_streamed(agent, contract.PROMPT, max_turns=contract.MAX_TURNS)
        async for _ in streamed.stream_events():
            pass
        return str(streamed.final_output)

    return asyncio.run(contract.drive(options, run))
