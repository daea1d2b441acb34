"""The artifacts and keys that a reference ledger keeps in separate files. They are held in memory."""

import json
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from pfc.audit.shards import Shard, check_length, split
from pfc.audit.sources import seekable_input, size_of
from pfc.audit.workers import Workers
from pfc.errors import InputError, LimitError
from pfc.format.canonical import ZERO_HASH, NotCanonicalError
from pfc.format.codes import Code
from pfc.format.entries import Artifact, Entry, Malformed, Pointer, artifact_id, read_artifact
from pfc.format.grants import Root, Token
from pfc.format.jsontext import DuplicateKeyError, JsonError, parse_for_hashing
from pfc.format.keys import Key, KeyRecord, key_facts
from pfc.format.receipts import Boundary, Result
from pfc.format.text import quoted
from pfc.format.wire import describe
from pfc.inputs import read_json

_TYPE_NAMES = {
    Root: "HumanAuthReceipt",
    Token: "DelegationToken",
    Boundary: "BoundaryReceipt",
    Result: "ExecutionResultReceipt",
}


def read_keys(path: Path) -> list[Key]:
    """A faulty record fails the artifacts that rely on it. A file with no sound record gives no verdict."""
    records = read_json(path)
    if not isinstance(records, list):
        raise InputError(f"{path} is not a JSON array of key records.")
    keys: dict[str, Key] = {}
    for number, record in enumerate(records, 1):
        try:
            key = key_facts(KeyRecord.model_validate(record))
        except ValidationError as error:
            if not isinstance(record, dict) or not isinstance(record.get("keyId"), str):
                raise InputError(f"Key {number} in {path} is not a key record: {describe(error)}.") from error
            key = _unusable(record["keyId"], describe(error))
        if keys.setdefault(key.id, key) != key:
            keys[key.id] = _unusable(key.id, "the keys file has different records with this id")
    found = list(keys.values())
    if found and all(key.fault for key in found):
        raise InputError(f"{path} has no usable key record. That of {quoted(found[0].id)}: {found[0].fault}.")
    return found


def _unusable(key_id: str, fault: str) -> Key:
    return Key(key_id, "", b"", 0, 0, None, fault)


def _read_artifacts(shard: Shard, keys: Mapping[str, bytes]) -> list[Artifact | int]:
    """Each artifact, or the number of a line that names none."""
    found: list[Artifact | int] = []
    for number, _, line in shard.lines():
        check_length(line)
        try:
            document, encode = parse_for_hashing(line)
            found.append(read_artifact(document, encode, keys) if isinstance(document, dict) else number)
        except (DuplicateKeyError, NotCanonicalError) as error:
            found.append(_named_leniently(line, str(error)) or number)
        except JsonError:
            found.append(number)
    return found


def _named_leniently(line: bytes, reason: str) -> Malformed | None:
    """Only the id is taken from such a line, so that the fault is reported against its artifact."""
    try:
        document = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return Malformed(artifact_id(document), ZERO_HASH, reason) if isinstance(document, dict) else None


class ReferenceArtifacts:
    def __init__(self, path: Path, keys: list[Key], workers: Workers) -> None:
        self._path = path
        self.by_id: dict[str, Artifact] = {}
        self.unreadable_lines: list[int] = []
        self._ambiguous: set[str] = set()
        public = {key.id: key.public for key in keys}
        with seekable_input(path, may_be_empty=True) as file:
            try:
                for shard in workers.map(
                    _read_artifacts, ((shard, public) for shard in split(file)), size_of(file)
                ):
                    for artifact in shard:
                        self._add(artifact)
            except LimitError as error:
                raise LimitError(f"Cannot read {path}: {error}.") from error

    def _add(self, artifact: Artifact | int) -> None:
        if isinstance(artifact, int):
            self.unreadable_lines.append(artifact)
        elif self.by_id.setdefault(artifact.id, artifact).hash != artifact.hash:
            self._ambiguous.add(artifact.id)

    def complete(self, entry: Entry) -> Entry:
        """Put the artifact that an entry points to in the pointer's place."""
        pointer = entry.fact
        if not isinstance(pointer, Pointer):
            return entry
        artifact = self.by_id.get(entry.ref_id)
        if artifact is None and not any(self.by_id):  # The wrong file is no evidence against the ledger.
            raise InputError(f"{self._path} holds no artifacts. It needs one JSON object on each line")
        if artifact is None:
            fault = "the artifacts file has no readable artifact with this id"
            artifact = Malformed(entry.ref_id, pointer.hash, fault)
        elif entry.ref_id in self._ambiguous:
            fault = "the artifacts file has different artifacts with this id"
        elif artifact.hash != pointer.hash:
            fault = "refHash is not the hash of the artifact"
        elif _TYPE_NAMES.get(type(artifact), pointer.artifact_type) != pointer.artifact_type:
            fault = "the entry names another artifactType than its artifact"
        else:
            return entry._replace(fact=artifact)
        return entry._replace(
            fact=artifact, defects=(*entry.defects, (Code.CHAIN_INTEGRITY_VIOLATION, fault))
        )
