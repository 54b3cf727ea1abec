"""Runs a framework's stock agent against a gateway: stock-agents.py FRAMEWORK MCP_URL MODEL_URL SECRET...

One agent runs for each secret, and gives up on a tool after 5 seconds. Their last replies are printed as JSON.
"""

import asyncio
import json
import sys
from datetime import timedelta

framework, url, model_url, *secrets = sys.argv[1:]


async def openai_agents(headers, prompt):
    from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
    from agents.mcp import MCPServerStreamableHttp
    from openai import AsyncOpenAI

    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=model_url, api_key="none"))
    async with MCPServerStreamableHttp({"url": url, "headers": headers}) as server:
        return (await Runner.run(Agent(name="desk", model=model, mcp_servers=[server]), prompt)).final_output


async def langchain(headers, prompt):
    from langchain.agents import create_agent
    from langchain.agents.middleware import ToolRetryMiddleware
    from langchain_mcp_adapters.client import MultiServerMCPClient
    from langchain_openai import ChatOpenAI

    session = {"read_timeout_seconds": timedelta(seconds=5)}
    connection = {"transport": "streamable_http", "url": url, "headers": headers, "session_kwargs": session}
    tools = await MultiServerMCPClient({"taskward": connection}).get_tools()
    model = ChatOpenAI(model="scripted", base_url=model_url, api_key="none")
    # Without this middleware a timeout ends the run.
    agent = create_agent(model, tools, middleware=[ToolRetryMiddleware(max_retries=1)])
    return (await agent.ainvoke({"messages": [{"role": "user", "content": prompt}]}))["messages"][-1].text


async def pydantic_ai(headers, prompt):
    from pydantic_ai import Agent
    from pydantic_ai.mcp import MCPToolset
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=model_url, api_key="none"))
    return (await Agent(model, toolsets=[MCPToolset(url, headers=headers, read_timeout=5)]).run(prompt)).output


async def reply(order, secret):
    run = {"OpenAI Agents": openai_agents, "LangChain": langchain, "pydantic-ai": pydantic_ai}[framework]
    try:
        return await run({"Authorization": f"Bearer {secret}"}, order)
    except Exception as error:
        return f"The run failed: {error!r}"


async def main():
    print(json.dumps(await asyncio.gather(*(reply(f"A-{at}", secret) for at, secret in enumerate(secrets)))))


asyncio.run(main())
