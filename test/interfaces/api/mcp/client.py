"""Works through a gateway with the official Python client, and prints what it saw on each revision."""

import asyncio
import json
import sys

import httpx2
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client

url, key = sys.argv[1:]


async def elicit(context, params):
    return types.ElicitResult(action="accept", content={"name": "Ann"})


async def visit(mode):
    steps = []

    async def on_progress(progress, total, message):
        steps.append(progress)

    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode, elicitation_callback=elicit) as client,
    ):
        return {
            "revision": client.protocol_version,
            "tools": sorted(tool.name for tool in (await client.list_tools()).tools),
            "counted": (await client.call_tool("up_count", {"n": 3}, progress_callback=on_progress)).structured_content,
            "steps": steps,
            "refused": (await client.call_tool("up_count", {"n": "many"})).is_error,
            "asked": json.loads((await client.call_tool("up_ask")).content[0].text),
            "resource": (await client.read_resource("note://a")).contents[0].text,
            "prompt": (await client.get_prompt("up_tone")).messages[0].content.text,
        }


print(json.dumps([asyncio.run(visit(mode)) for mode in ("auto", "legacy")]))
