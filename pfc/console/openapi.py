"""The OpenAPI document of the console's API."""

from collections.abc import Sequence
from importlib.metadata import version

from pydantic.json_schema import models_json_schema

from pfc.console import models
from pfc.console.api import Operation
from pfc.format.canonical import JsonObject

_SCHEMAS = "#/components/schemas/{model}"
_PROBLEMS = {
    400: "The input cannot be used, a key cannot be opened, or the rules refuse the act.",
    401: "There is no session, or the link has been used.",
    403: "The Host or the Origin is another site's.",
    503: "The ledger cannot be used.",
}
_BODY_PROBLEMS = {413: "The body is too large.", 415: "The body is not `application/json`."}


def document(operations: Sequence[Operation]) -> JsonObject:
    used: list[type[models.Model]] = [models.Problem, *(each.gives for each in operations)]
    used += [each.takes for each in operations if each.method == "POST"]
    _, schemas = models_json_schema([(model, "validation") for model in used], ref_template=_SCHEMAS)
    return {
        "openapi": "3.1.0",
        "info": {"title": "pfc console", "version": version("pfc")},
        "paths": {each.path: {each.method.lower(): _described(each)} for each in operations},
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"session": {"type": "http", "scheme": "bearer"}},
        },
    }


def _described(operation: Operation) -> JsonObject:
    problems = _PROBLEMS | (_BODY_PROBLEMS if operation.method == "POST" else {})
    responses = {"200": {"description": "Done.", "content": _json(operation.gives)}} | {
        str(status): {"description": text, "content": _json(models.Problem)}
        for status, text in problems.items()
    }
    described: JsonObject = {
        "operationId": operation.run.__name__,
        "summary": operation.run.__doc__,
        "security": [{"session": []}] if operation.needs_login else [],
        "responses": responses,
    }
    if operation.method == "POST":
        return described | {"requestBody": {"required": True, "content": _json(operation.takes)}}
    query = operation.takes.model_json_schema()
    parameters = [
        {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": schema}
        for name, schema in query["properties"].items()
    ]
    return described | {"parameters": parameters}


def _json(model: type[models.Model]) -> JsonObject:
    return {"application/json": {"schema": {"$ref": _SCHEMAS.format(model=model.__name__)}}}
