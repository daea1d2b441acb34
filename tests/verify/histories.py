"""Seeded random histories, honest and lying, on which two verifiers can be compared.

Each kind writes its files into a folder, and returns the lists of arguments with which to verify them there.
"""

import json
import random
from contextlib import suppress
from functools import cache

from pfc.demo.forgery import jsonl
from pfc.format.canonical import canonical
from pfc.format.keys import signed
from tests.audit.world import lived
from tests.conformance.builder import ReferenceStory, Story
from tests.conformance.case import BundleCase
from tests.conformance.cases import all_cases
from tests.fuzz.mutations import mutate
from tests.verify.improvising import Improviser
from tests.verify.liar import ways_to_change

_cases = cache(all_cases)


def honest(folder, seed):
    """What a real gateway wrote."""
    world = lived(folder, seed)
    receipts = [each.receipt_id for each in world.chance.sample(world.decisions, 2)]
    return [["ledger.jsonl"], *(["ledger.jsonl", "--receipt", each] for each in receipts)]


def reckless(folder, seed):
    """A gateway that allows whatever is asked, under random terms. It also exports two of its calls."""
    play = Improviser(seed).perform()
    play.story.write(folder)
    (folder / "checkpoints").write_text("".join(map(str, play.checkpoints)))
    options = play.dice.sample([["--payloads", "payloads.jsonl"]] * 3 + [["--strict"], []], 1)[0]
    options += ["--trust", "trust.json", *(["--checkpoint", "checkpoints"] if play.checkpoints else [])]
    runs = [["ledger.jsonl", *options]]
    for number, call in enumerate(play.dice.choices(play.calls, k=2)):
        (folder / f"bundle-{number}.json").write_bytes(jsonl([play.bundle(call)]))
        runs.append(["ledger.jsonl", *options, "--receipt", call["receiptId"]])
        runs.append([f"bundle-{number}.json", "--trust", "trust.json"])
    return runs


def retold(folder, seed):
    """A conformance case, told again by a signer who changes what some entries say."""
    dice = random.Random(seed)
    while True:
        case = dice.choice(_cases())
        story = (_LyingReference if getattr(case, "new_story", Story) is ReferenceStory else _Lying)()
        story.dice, story.lies = dice, 0
        with suppress(Exception):  # The script may not be able to build on the lie.
            files, runs = _told(case, story)
            if story.lies:
                return _written(folder, files, runs)


def damaged(folder, seed):
    """A conformance case, one of whose files has been changed by someone who has no key."""
    dice = random.Random(seed)
    case = dice.choice(_cases())
    files, runs = _told(case, getattr(case, "new_story", Story)())
    name = dice.choice([name for name in files if name in runs[0] and files[name]])
    lines = files[name].splitlines(keepends=True)
    at = dice.randrange(len(lines))
    match dice.randrange(8):
        case 0:
            del lines[at]
        case 1:
            lines.insert(dice.randrange(len(lines) + 1), lines[at])
        case 2:
            lines[at:] = [lines[at][: dice.randrange(len(lines[at]))]]
        case 3:
            lines = [b"\xef\xbb\xbf", *(line.replace(b"\n", b"\r\n") for line in lines), b"\r\n"]
        case _:
            lines[at] = _mutated(lines[at].rstrip(b"\n"), dice) + b"\n"
    return _written(folder, files | {name: b"".join(lines)}, runs)


KINDS = (honest, reckless, retold, damaged)


def _told(case, story):
    if isinstance(case, BundleCase):
        story.leave_out(story.root())  # As the suite does, so that the bundle needs its inclusion proof.
        bundle = jsonl([case.script(story)])
        return story.files() | {"bundle.json": bundle}, [["bundle.json", *case.args]]
    made = case.script(story)
    subject = made and (made.get("receiptId") or made.get("tokenId"))
    whole = ["ledger.jsonl", *case.args]
    return story.files(), [whole, *([[*whole, "--receipt", subject]] if isinstance(subject, str) else [])]


def _written(folder, files, runs):
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return runs


def _mutated(data, dice):
    def change_a_byte(data):
        at = dice.randrange(len(data) + 1)
        return data[:at] + bytes([dice.choice(b'019af "\\/:.-\t\xc3')]) + data[at + dice.randrange(2) :]

    return mutate(data, dice.random(), change_a_byte)


class _Lying(Story):
    dice = None

    def append(self, kind, ref_id, payload):
        if self.dice and self.dice.random() < 0.2:
            key = next((key for key in self.keys.values() if signed(payload, key) == payload), None)
            if key:
                payload = signed(self._lie(json.loads(canonical(payload))), key)
                self.lies += 1
        return super().append(kind, ref_id, payload)

    def _lie(self, payload):
        """Mostly a value of the right shape, which only a rule can catch."""
        if self.dice.random() < 0.4:
            return json.loads(_mutated(canonical(payload), self.dice))
        holder, name = self.dice.choice(list(_leaves(payload)))
        holder[name] = self.dice.choice(ways_to_change(holder[name], self.dice))[0]
        return payload


class _LyingReference(_Lying, ReferenceStory):
    pass


def _leaves(holder):
    for name, value in holder.items():
        inner = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]
        if not inner:
            yield holder, name
        for each in inner:
            yield from _leaves(each)
