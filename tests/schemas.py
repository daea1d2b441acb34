"""JSON Schemas, generated from the models."""

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from pfc.format.acts import ACT_MODELS, GenesisPayload
from pfc.format.bundles import Bundle
from pfc.format.canonical import JsonObject
from pfc.format.entries import ARTIFACT_MODELS, LedgerEntry
from pfc.format.trust import Trust


class _AbsentNeverNull(GenerateJsonSchema):
    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def schema_of(model) -> JsonObject:
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        **model.model_json_schema(schema_generator=_AbsentNeverNull),
    }


def all_schemas() -> dict[str, JsonObject]:
    """By file name. A schema refers to another by that name."""
    payloads = {"GENESIS": GenesisPayload, **ACT_MODELS}
    schemas = {model.__name__: schema_of(model) for model in (*ARTIFACT_MODELS.values(), *payloads.values())}
    by_kind = {kind: _named(model) for kind, model in payloads.items()}
    by_kind["ARTIFACT_PUT"] = {"oneOf": [_named(model) for model in ARTIFACT_MODELS.values()]}
    entry, bundle = schema_of(LedgerEntry), schema_of(Bundle)
    entry["required"].append("payload")  # Only a reference ledger has an entry without one.
    entry["oneOf"] = [
        {"properties": {"kind": {"const": kind}, "payload": payload}} for kind, payload in by_kind.items()
    ]
    bundle["properties"]["entries"]["items"] = _named(LedgerEntry)
    return schemas | {"LedgerEntry": entry, "Bundle": bundle, "Trust": schema_of(Trust)}


def _named(model) -> JsonObject:
    return {"$ref": f"{model.__name__}.json"}
