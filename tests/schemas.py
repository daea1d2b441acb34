"""JSON Schemas, generated from the models."""

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from pfc.format.canonical import JsonObject
from pfc.format.grants import DelegationToken, HumanAuthReceipt
from pfc.format.receipts import BoundaryReceipt, ExecutionResultReceipt


class _AbsentNeverNull(GenerateJsonSchema):
    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def artifact_schemas() -> dict[str, JsonObject]:
    """The JSON Schema of each artifact, by its `artifactType`."""
    return {
        model.__name__: {
            "$schema": GenerateJsonSchema.schema_dialect,
            **model.model_json_schema(schema_generator=_AbsentNeverNull),
        }
        for model in (HumanAuthReceipt, DelegationToken, BoundaryReceipt, ExecutionResultReceipt)
    }
