"""Whatever the accelerator accepts, Python and libsodium accept too, and read in the same way."""

import json
from contextlib import suppress
from functools import reduce

from nacl.bindings import crypto_core_ed25519_is_valid_point

from pfc.accelerator import native
from pfc.audit.accelerated import AcceleratedWorkers
from pfc.audit.disclosures import hash_shard
from pfc.audit.shards import Shard
from pfc.format.accelerated_lines import Form, Reading, entry_reader, payload_reader
from pfc.format.canonical import canonical, hash_of, without
from pfc.format.entries import read_lines
from pfc.format.jsontext import parse
from pfc.format.keys import signed
from pfc.limits import MAX_PAYLOAD_LINE_BYTES
from pfc.zk import group
from tests.fuzz.ledgers import KEYS, PUBLIC_KEYS, lines
from tests.tlog import odd_signatures as odd

SMALL = odd.small_points()


def is_accepted(line):
    accepted, _ = Reading(entry_reader(native()), line, PUBLIC_KEYS).finish()
    for number, _, entry in accepted:
        [expected] = read_lines([line.split(b"\n")[number - 1]], PUBLIC_KEYS)
        assert entry == expected
        assert repr(entry) == repr(expected)  # To which True is not 1, nor 1 the same as 1.0.
        assert not entry.defects
    return bool(accepted)


def usual_lines():
    return list(filter(is_accepted, lines()))


def rehashed(entry):
    entry = without(entry, "entryHash") | {"refHash": hash_of(entry["payload"])}
    return entry | {"entryHash": hash_of(entry)}


def resealed(entry):
    """As its signer would write it, with both hashes and the signature right."""
    payload = entry["payload"]
    key = KEYS[payload.get("signerKeyId") or payload["executingAgentKeyId"]]
    return json.dumps(rehashed(entry | {"payload": signed(payload, key)}), ensure_ascii=False).encode()


def check_entry(line):
    """As it is, which is a damaged line, and sealed again, which is a dishonest one."""
    again = b""
    with suppress(ValueError, TypeError, LookupError, AttributeError):
        again = resealed(parse(line))
    is_accepted(again)
    return is_accepted(line)


def json_texts():
    return [
        '{"b":[1,-0,2.50,1e21,1e-7,9007199254740993,true,null],"a":{"\ue000":1,"\U0001f600":"\u2028"}}'.encode(),
        rb'{ "salt" : "00", "text":"\u00e9\ud83d\ude00\/\b\u001F\u007f\"\\" }',
    ]


def hashed_both_ways(data):
    """What a payload file discloses, and whether the accelerator read all of it."""
    shard = Shard(0, 1, 1 + data.count(b"\n"), data, MAX_PAYLOAD_LINE_BYTES)
    [hashed] = AcceleratedWorkers(1, native()).map(hash_shard, [(shard,)], 0)
    assert repr(hashed) == repr(hash_shard(shard))
    return not Reading(payload_reader(native()), data).finish()[1]


def check_json(text):
    return hashed_both_ways(b'{"receiptId":"bnd_1","payload":%s}' % text)


def accepted_signatures(cases):
    """Whether it accepts each key, message and signature, read together. A message is a canonical JSON object."""
    reader = native().Reader([Form({"key": "<key:text>", "...": "<all:json>"}, "key", ("seal", None, None))])
    entries = (
        rehashed({"key": key.hex(), "payload": parse(message) | {"signature": signature.hex()}})
        for key, message, signature in cases
    )
    keys = {key.hex(): key for key, _, _ in cases}
    accepted = {
        number for number, _, _ in Reading(reader, b"\n".join(map(canonical, entries)), keys).finish(0)[0]
    }
    assert all(odd.libsodium_accepts(*cases[number]) for number in accepted)
    return [number in accepted for number in range(len(cases))]


def signature_choices():
    return [bytes([secret, 0, 7, 0, 0, copies]) for secret in (1, 2) for copies in (0, 40)]


def check_signature(data):
    """The bytes choose a key and an R, each with any part of small order, and an S that meets the equation."""
    secret, key_part, nonce, r_part, added, copies = data[:6].ljust(6, b"\0")

    def point(scalar, part):
        spellings = [odd.point(scalar, torsion) for torsion in SMALL] + odd.RESPELLED
        return spellings[part % len(spellings)]

    key, message = point(secret, key_part), canonical({"n": data.hex()})
    signature = odd.signature(message, secret, key, nonce, point(nonce, r_part), added % 15 * odd.ORDER)
    [accepted] = set(accepted_signatures([(key, message, signature)] * (1 + copies % 41)))
    assert accepted == bool(secret and nonce and not (key_part % 14 or r_part % 14 or added % 15))
    return accepted


def points():
    return [group.G + odd.word(3), group.H + odd.word(odd.ORDER - 1)]


def check_point(data):
    """Any bytes as a point, with any part of small order added to it, and a scalar."""
    word, scalar = data[:32], int.from_bytes(data[32:], "little")
    words = [word]
    if len(word) == group.WORD:
        with suppress(RuntimeError):  # It is not on the curve.
            words += [group.add(word, torsion) for torsion in SMALL]
    for each in words:
        valid = len(each) == group.WORD and crypto_core_ed25519_is_valid_point(each)
        assert native().is_in_group(each) == valid
        terms, expected = [(scalar, each), (scalar + 1, group.U)], None
        if valid or each == group.IDENTITY:
            expected = reduce(group.add, (group._product(*term) for term in terms))
        assert group._accelerated(terms, public=True) == group._accelerated(terms, public=False) == expected
    return native().is_in_group(word)
