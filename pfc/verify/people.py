"""The state of people: their credentials, the consents that were used, and where a person became required.

Rights belong to a credential, as its latest enrolment states them. A person is the name that credentials share,
and is an admin while one of theirs is. A credential that was removed never comes back.
"""

from collections.abc import Callable, Iterator

from pfc.format.acts import Enrolment
from pfc.format.consents import Consented
from pfc.verify.tables import Entries, FirstSeen, Listing, Table, scoped

# The approver of a grant that names none. Any admin stands for it.
DEFAULT_APPROVER = "approver"


class People:
    def __init__(self, table: Callable[[str], Table], entries: Entries) -> None:
        self._first_enrolments = Listing(table("credentials"))
        self._enrolments = table("enrolments")
        self.removals = FirstSeen(table("credential-removals"))
        self._uses = FirstSeen(table("consent-uses"))
        self._marks = table("people-marks")
        self._entries = entries

    def __bool__(self) -> bool:
        return len(self._first_enrolments) > 0

    def __iter__(self) -> Iterator[Enrolment]:
        """Every credential as it now stands, removed or not, oldest first."""
        for position in self._first_enrolments:
            yield self._at(self.positions(self._at(position).credential.id)[-1])

    @property
    def required_at(self) -> int | None:
        """The entry from which authority needs a person."""
        position: int | None = self._marks.get("required")
        return position

    @property
    def last_reset(self) -> int:
        """The latest reset of the clock, or -1."""
        return self._marks.get("reset") or -1

    def positions(self, credential_id: str) -> list[int]:
        """Its enrolments. Each after the first changed its rights."""
        return self._enrolments.get(credential_id) or []

    def get(self, credential_id: str) -> Enrolment | None:
        positions = self.positions(credential_id)
        return self._at(positions[-1]) if positions else None

    def active(self, person: str | None = None) -> list[Enrolment]:
        """Those not removed, of one person or of all."""
        kept = (each for each in self if each.credential.id not in self.removals)
        return [each for each in kept if person in (None, each.person)]

    def is_admins(self, consented: Consented | None) -> bool:
        enrolment = None if consented is None else self.get(consented.consent.credential_id)
        return enrolment is not None and enrolment.admin

    def used_at(self, consented: Consented) -> int | None:
        return self._uses.position(_use(consented))

    def enrol(self, enrolment: Enrolment, position: int) -> None:
        earlier = self.positions(enrolment.credential.id)
        if not earlier:
            self._first_enrolments.append(position)
        self._enrolments[enrolment.credential.id] = [*earlier, position]

    def use(self, consented: Consented, position: int) -> None:
        self._uses.add(_use(consented), position)

    def require(self, position: int) -> None:
        self._marks["required"] = position

    def note_reset(self, position: int) -> None:
        self._marks["reset"] = position

    def _at(self, position: int) -> Enrolment:
        fact = self._entries.load(position).fact
        assert isinstance(fact, Enrolment)
        return fact


def _use(consented: Consented) -> str:
    return scoped(consented.person, consented.consent.statement.nonce + consented.subject)
