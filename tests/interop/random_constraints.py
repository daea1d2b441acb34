"""Seeded constraints and arguments, made of the pieces at which docs/grant-format.md draws its lines."""

import json

ODD = [
    *"./\\~$%'\"-:;*?[]{}|!^@+`,#= \t\n\x00\x85\xa0\xad\u200b\u2010\u2024\u2025\uff0e\uff0f\uff3c\uff5e\uff07",
    *"\xdf\u0130\u0131\u03c2\u212a\ufb01\uff21\u0301\ufeff\U0001f600\U0001fae8\ue000\u2100\u1c89",
    *[
        ".",
        "..",
        "...",
        "../",
        "./",
        "//",
        "**",
        "~1",
        "$A",
        "%A%",
        "$(",
        "${",
        "@(",
        "{a,b}",
        ".[.]",
        "[.].",
        "[a][b]",
    ],
    *[
        "%2e",
        "%2E%2e",
        "%2f",
        "%5c",
        "%252e",
        "%25252e",
        "%00",
        "%ff",
        "%c0%ae",
        "%e0%8",
        "%u002e",
        "%ef%bc%8f",
        "%20",
    ],
]
PATHS = [
    "/a",
    "/a/b",
    "/a/b/c.md",
    "/A/B",
    "/b",
    "a",
    "a/b",
    "a.md",
    ".",
    "/",
    "//a/b",
    "C:/a",
    "c:\\a\\b",
    "s3://a/b",
]
GLOBS = [
    "**",
    "*",
    "*.md",
    "/a/*",
    "/a/**",
    "**/b",
    "**.md",
    "a/?",
    "?",
    "/?/*/*.md",
    "-*",
    "***",
    "C:/**",
    "s3://*/**",
]
HOSTS = [
    "a.org",
    "*.a.org",
    "b.a.org",
    "*.org",
    "a.org:8",
    "*.a.org:8",
    "a.org:443",
    "[::1]",
    "1.2.3.4",
    "0x1",
    "k.org",
]
URLS = [f"{scheme}://{host}{rest}" for scheme in ("http", "HTTPS") for host in HOSTS for rest in ("", "/p?q")]
ADDRESSES = [f"{name}@{host}" for name in ("x", "X.y+z") for host in HOSTS]
ENTRIES = [
    "ls",
    "ls ...",
    "ls -l",
    "ls  -l ...",
    "'ls' \"a b\"",
    "ls '...'",
    "ls a~",
    "...",
    "ls '*'",
    "if",
    "ls\t-l",
]
JOINTS = [
    " && ",
    "||",
    " | ",
    "|||",
    ";",
    "\n",
    " ;\n",
    " & ",
    " 2>&1 ",
    " > /dev/null",
    " 2>/dev/null;",
    " *.md ",
    " ",
]
AMOUNTS = [
    "0",
    "5",
    "-5",
    "0.1",
    "4.999999999999999999",
    "9007199254740993",
    "9007199254740992",
    "-0",
    "5.0",
    "1e3",
]
NUMBERS = [
    *AMOUNTS,
    "50e-1",
    "0.10000000000000001",
    "5.0000000000000000001",
    "1e400",
    "-1e400",
    "1e-400",
    "1E99999",
]
VALUES = [5, 0.1, 0, True, False, None, "", "a", "A ", "ss", "K", [5], [], {"a": 5}, {"a": 5, "b": "a"}, {}]
KEYS = ["a", "b", "A", "a_", "*"]
BOUNDS = ["atMost", "below", "atLeast", "above"]

# For each test, its operands and the values to try.
PIECES = {
    **dict.fromkeys(["oneOf", "notOneOf"], (VALUES, VALUES)),
    **dict.fromkeys(BOUNDS, (AMOUNTS, VALUES)),
    **dict.fromkeys(["under", "notUnder"], (PATHS, PATHS)),
    **dict.fromkeys(["glob", "notGlob"], (GLOBS, PATHS)),
    **dict.fromkeys(["host", "notHost"], (HOSTS, URLS)),
    **dict.fromkeys(["domain", "notDomain"], (HOSTS, ADDRESSES)),
    "only": (KEYS, VALUES),
    "runs": (ENTRIES, ENTRIES),
}


def varied(rng, value, chance):
    while isinstance(value, str) and rng.random() < chance:
        at = rng.choice([0, len(value), rng.randint(0, len(value))])
        value = value[:at] + rng.choice(ODD) + value[at:]
    return value


def constraint(rng, test):
    count = 1 if test in BOUNDS else rng.randint(1, 3)
    made = {"test": test, "values": [varied(rng, rng.choice(PIECES[test][0]), 0.15) for _ in range(count)]}
    made["field"] = rng.choice([["a"]] * 6 + [["a", "*"], []])
    if rng.random() < (0.6 if test in [*BOUNDS, "under", "glob"] else 0.05):
        made["version"] = 2
    if rng.random() < 0.15:
        made["optional"] = True
    return made


def narrower(rng, parent):
    """A constraint that may or may not imply the parent."""
    test = rng.choice(BOUNDS) if parent["test"] in BOUNDS else parent["test"]
    made = {**constraint(rng, test), "field": parent["field"]}
    if rng.random() < 0.2:
        return {
            "test": "oneOf",
            "field": parent["field"],
            "values": [varied(rng, rng.choice(PIECES[test][1]), 0.2)],
        }
    if test not in BOUNDS and rng.random() < 0.5:
        made["values"] = [*parent["values"], *made["values"]][: rng.randint(1, 4)]
    return made


def arguments(rng, constraint):
    """As JSON text, so that a number keeps its exact digits."""
    test, field = constraint["test"], constraint["field"]
    value = rng.choice(PIECES[test][1] + constraint["values"] * 3)
    while test == "runs" and rng.random() < 0.5:
        value += rng.choice(JOINTS) + rng.choice([*constraint["values"], ""])
    is_number = rng.random() < (0.9 if test in BOUNDS else 0.2 if "neOf" in test else 0)
    text = rng.choice(NUMBERS) if is_number else json.dumps(varied(rng, value, 0.55))
    if "*" in field:
        text = rng.choice([f"[{text}]", f"[{text},{text}]", "[]", text])
    if field:
        keys = rng.choice([["a"]] * 20 + [["a", "b"], ["a", "\uff21-"], ["b"], ["A"]])
        text = "{" + ",".join(f"{json.dumps(key)}:{text}" for key in keys) + "}"
    return text
