"""The tool loop on LangGraph's stock agent, checkpointed to SQLite in `BENCH_SCRATCH`."""

# The peer is installed only for the benchmark.
# mypy: disable-error-code="import-not-found, untyped-decorator"

import asyncio
import os
import uuid

import contract
from langchain.agents import create_agent
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langsmith import tracing_context
from pydantic import SecretStr


@tool(description=contract.TOOL_DESCRIPTION)
async def lookup(key: str) -> str:
    return contract.lookup_text(key)


async def drive(options: contract.Options, database: str) -> contract.Report:
    model = ChatOpenAI(
        model=options.model,
        api_key=SecretStr(contract.API_KEY),
        base_url=options.base_url,
        timeout=contract.TIMEOUT_S,
        max_retries=0,
        use_responses_api=True,
        streaming=options.stream,
    )
    async with AsyncSqliteSaver.from_conn_string(database) as saver:
        agent = create_agent(
            model, [lookup], system_prompt=contract.INSTRUCTIONS, checkpointer=saver
        )

        async def run() -> str:
            config = RunnableConfig(
                configurable={"thread_id": uuid.uuid4().hex}, recursion_limit=contract.MAX_TURNS
            )
            state = await agent.ainvoke(
                {"messages": [{"role": "user", "content": contract.PROMPT}]}, config
            )
            return str(state["messages"][-1].text)

        return await contract.drive(options, run)


def main(options: contract.Options) -> contract.Report:
    if not (scratch := os.environ.get("BENCH_SCRATCH")):
        raise SystemExit("set BENCH_SCRATCH to a folder for the checkpoints")
    with tracing_context(enabled=False):
        return asyncio.run(drive(options, os.path.join(scratch, "checkpoints.db")))
