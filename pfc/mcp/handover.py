"""How a client's entry hands a server's URL and headers to `pfc gateway --upstream env`.

Either may hold a secret, so they travel in the environment. A header's value is a variable's whole value, which lets
the client fill in `${NAME}` there just as it did in the header.
"""

import re
from collections.abc import Mapping

FROM_ENVIRONMENT = "env"
URL = "PFC_UPSTREAM_URL"
# Each is followed by a header's name. One holds its value, and the other names the variable that does.
HEADER = "PFC_HEADER_"
HEADER_VARIABLE = "PFC_VARIABLE_OF_"
# Names the variable that holds a bearer token.
BEARER_VARIABLE = "PFC_BEARER_VARIABLE"


def variable_for(prefix: str, header: str) -> str:
    """Empty for a name that a variable cannot spell."""
    variable = prefix + header.replace("_", "__").replace("-", "_")
    return variable if header_in(prefix, variable) == header else ""


def header_in(prefix: str, variable: str) -> str | None:
    found = re.fullmatch(prefix + r"(\w+)", variable, re.ASCII)
    return found and re.sub("__?", lambda mark: "-" if mark[0] == "_" else "_", found[1])


def header_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """The variable that holds each header's value. As in the clients, a header with no value is left out."""
    variables = {}
    for name, text in environment.items():
        if header := header_in(HEADER, name):
            variables[header] = name
        elif header := header_in(HEADER_VARIABLE, name):
            variables[header] = text
    return {header: name for header, name in variables.items() if environment.get(name, "").strip()}
