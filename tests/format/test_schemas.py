"""The committed JSON Schemas accept what pfc accepts."""

import json

import jsonschema
import pytest
from referencing import Registry, Resource

from tests.conformance.builder import ABSENT, Story, edited
from tests.generate import ROOT, assert_current
from tests.verify.stories import each_way_to_stop

SUITE = ROOT / "fixtures" / "conformance"


def validator(name):
    schemas = {path.name: json.loads(path.read_bytes()) for path in (ROOT / "fixtures" / "schemas").iterdir()}
    registry = Registry().with_resources(
        (file, Resource.from_contents(each)) for file, each in schemas.items()
    )
    jsonschema.Draft202012Validator.check_schema(schemas[f"{name}.json"])
    return jsonschema.Draft202012Validator(schemas[f"{name}.json"], registry=registry)


@pytest.mark.parametrize("kind", ["root", "token", "call", "result"])
def test_a_schema_accepts_a_sound_artifact_and_no_malformed_one(kind):
    artifact = getattr(Story(), kind)()
    check = validator(artifact["artifactType"])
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


def test_the_schema_of_an_entry_holds_each_payload_to_its_kind():
    story, check = Story(), validator("LedgerEntry")
    each_way_to_stop(story)
    for entry in story.entries:
        check.validate(entry)
        for fault in ({"kind": "APPROVAL"}, {"payload": ABSENT}, {"payload.signature": ABSENT}):
            assert not check.is_valid(edited(entry, fault)), fault


@pytest.mark.parametrize(
    ("name", "file", "fault"),
    [("Bundle", "bundle.json", {"entries": [{}]}), ("Trust", "trust.json", {"witnesses": [{}]})],
)
def test_a_schema_accepts_a_sound_file_and_no_malformed_one(name, file, fault):
    document, check = (
        json.loads((SUITE / "bundles" / "honest-witnessed" / file).read_bytes()),
        validator(name),
    )
    check.validate(document)
    for edits in (fault, {"unknownField": 1}, {"format": ABSENT}):
        assert not check.is_valid(edited(document, edits)), edits


def test_the_schemas_are_those_of_the_models():
    assert_current("schemas")
