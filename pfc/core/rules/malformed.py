"""The rule that comes before all others on an artifact."""

from pfc.core.codes import Code
from pfc.core.facts import Malformed
from pfc.core.rules.base import Findings, Rule, fails


def well_formed(artifact: Malformed) -> Findings:
    """The artifact has the fields and types of its kind, real times, lowercase hex and no duplicate key."""
    return fails(Code.MALFORMED_ARTIFACT, artifact.reason)


# Reading decides this one: only an artifact that it could not read comes here.
MALFORMED_RULES: tuple[Rule[Malformed], ...] = (Rule("M1", well_formed, (Code.MALFORMED_ARTIFACT,)),)
