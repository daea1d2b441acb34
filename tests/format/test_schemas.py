"""The committed JSON Schemas accept what pfc accepts."""

import json

import jsonschema
import pytest

from tests.conformance.builder import ABSENT, Story, edited
from tests.generate import ROOT, assert_current


def validator(artifact):
    schema = json.loads((ROOT / "fixtures" / "schemas" / f"{artifact['artifactType']}.json").read_bytes())
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize("kind", ["root", "token", "call", "result"])
def test_a_schema_accepts_a_sound_artifact_and_no_malformed_one(kind):
    artifact = getattr(Story(), kind)()
    check = validator(artifact)
    check.validate(artifact)
    check.validate({**artifact, "unknownField": 1})
    time = "completedAt" if kind == "result" else "issuedAt"
    for fault in (
        {"signature": ABSENT},
        {"signature": artifact["signature"].upper()},
        {time: "2026-01-01T00:00:00"},
        {time: 0},
        {"extensions": None},
        {"extensions": {"unknown": 1}},
        {"artifactType": "Other"},
    ):
        assert not check.is_valid(edited(artifact, fault)), fault


def test_the_schemas_are_those_of_the_models():
    assert_current("schemas")
