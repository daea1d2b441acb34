"""The tools, resources and prompts that the MCP conformance suite expects, served by the official SDK."""

import asyncio
import sys

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from tests.mcp.sdk_server import run

DATA = "AAAA"
IMAGE = {"type": "image", "data": DATA, "mimeType": "image/png"}
OBJECT = {"type": "object"}
SCHEMA_2020 = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": OBJECT},
    "properties": {"address": {"$ref": "#/$defs/address"}},
    "additionalProperties": False,
}


def text(value):
    return {"type": "text", "text": value}


def embedded(uri):
    return {"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": "inside"}}


TITLED = [{"const": "value1", "title": "One"}]
CHOICE = {"type": "string", "enum": ["option1", "option2", "opt1"]}
QUESTIONS = {
    "test_elicitation": {"username": {"type": "string"}, "email": {"type": "string"}},
    "test_elicitation_sep1034_defaults": {
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": ["active", "inactive"], "default": "active"},
        "verified": {"type": "boolean", "default": True},
    },
    "test_elicitation_sep1330_enums": {
        "untitledSingle": CHOICE,
        "titledSingle": {"type": "string", "oneOf": TITLED},
        "legacyEnum": {**CHOICE, "enumNames": ["A", "B", "C"]},
        "untitledMulti": {"type": "array", "items": CHOICE},
        "titledMulti": {"type": "array", "items": {"anyOf": TITLED}},
    },
}
CONTENT = {
    "test_image_content": [IMAGE],
    "test_audio_content": [{"type": "audio", "data": DATA, "mimeType": "audio/wav"}],
    "test_embedded_resource": [embedded("test://embedded-resource")],
    "test_multiple_content_types": [text("several"), IMAGE, embedded("test://mixed-content-resource")],
}
TOOLS = [
    *CONTENT,
    *QUESTIONS,
    *("test_simple_text", "test_error_handling", "test_tool_with_logging", "test_tool_with_progress"),
    *("test_sampling", "test_reconnection", "json_schema_2020_12_tool"),
]
PROMPTS = {
    "test_simple_prompt": lambda given: text("simple"),
    "test_prompt_with_arguments": lambda given: text(" ".join(given.values())),
    "test_prompt_with_embedded_resource": lambda given: embedded(given["resourceUri"]),
    "test_prompt_with_image": lambda given: IMAGE,
}


async def call_tool(context, params):
    session, origin = context.session, {"related_request_id": context.request_id}
    if params.name in QUESTIONS:
        await session.elicit_form("Tell me", {**OBJECT, "properties": QUESTIONS[params.name]}, **origin)
    elif params.name == "test_sampling":
        question = types.SamplingMessage(role="user", content=text(params.arguments["prompt"]))
        await session.create_message([question], max_tokens=10, **origin)
    for step in (0, 50, 100):
        if params.name == "test_tool_with_logging":
            await session.send_log_message("info", f"step {step}", **origin)
        elif params.name == "test_tool_with_progress":
            await session.report_progress(step, 100)
        await asyncio.sleep(0.05)
    content = CONTENT.get(params.name, [text("done")])
    return types.CallToolResult(content=content, is_error=params.name == "test_error_handling")


async def read_resource(context, params):
    body = {"blob": DATA} if "binary" in params.uri else {"text": f"of {params.uri}"}
    return types.ReadResourceResult(contents=[{"uri": params.uri, "mimeType": "text/plain", **body}])


async def get_prompt(context, params):
    return types.GetPromptResult(
        messages=[{"role": "user", "content": PROMPTS[params.name](params.arguments)}]
    )


def always(result):
    async def handler(context, params):
        return result

    return handler


def described(name, **more):
    return {"name": name, "description": name, **more}


def build():
    tools = [described(name, inputSchema=SCHEMA_2020 if "2020" in name else OBJECT) for name in TOOLS]
    return Server(
        "conformance-fixture",
        version="1",
        on_list_tools=always(types.ListToolsResult(tools=tools)),
        on_call_tool=call_tool,
        on_list_resources=always(
            types.ListResourcesResult(resources=[described("a", uri="test://static-text")])
        ),
        on_read_resource=read_resource,
        on_subscribe_resource=always(types.EmptyResult()),
        on_unsubscribe_resource=always(types.EmptyResult()),
        on_list_prompts=always(types.ListPromptsResult(prompts=[described(name) for name in PROMPTS])),
        on_get_prompt=get_prompt,
        on_completion=always(types.CompleteResult(completion={"values": ["paris"]})),
        on_set_logging_level=always(types.EmptyResult()),
    )


async def run_stdio(server):
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    run(build().streamable_http_app()) if "--http" in sys.argv else asyncio.run(run_stdio(build()))
