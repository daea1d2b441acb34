"""What a verdict leaves open, for a reader who knows no cryptography. Other gaps are plain enough as they are."""

from pfc.verify import gaps

PLAIN_GAPS: dict[str, str] = {
    gaps.UNPINNED.id: (
        "Whose ledger this is. Without the owner's trust file, a ledger that a stranger made up passes too."
    ),
    gaps.OPEN_TAIL.id: "Whether the newest entries were cut off or replaced before the ledger was handed over.",
    gaps.PAST_CHECKPOINT.id: "Whether the entries after the last checkpoint are all there.",
    gaps.UNWITNESSED_TAIL.id: "Whether anyone independent has seen the newest entries.",
    gaps.UNWITNESSED.id: "Whether the owner has shown a different history to someone else.",
    gaps.OWN_CLOCK.id: "Whether the times are true. A gateway with a false clock could use an expired grant.",
    gaps.REFERENCE_KEYS.id: "Whose keys these are. Anyone could have written the file that lists them.",
    gaps.UNPINNED_PEOPLE.id: "Whether the people named are who they seem. The ledger's owner enrolled them.",
    gaps.UNKNOWN_OUTCOME.id: "How the call really ended. Its result is missing, or cannot be relied on.",
    gaps.UNSEEN_DENIAL.id: "Whether someone had denied a call that the secret rules let through as approved.",
    gaps.UNSEEN_ARGUMENTS.id: "Whether calls kept to the limits on their arguments, such as a folder or a payee.",
    gaps.UNSEEN_AMOUNT.id: "Whether the amounts counted against budgets are true.",
    gaps.UNSEEN_THRESHOLD.id: "Whether a call that had no approval was small enough to need none.",
    gaps.UNSEEN_REVOCATIONS.id: "Whether the authority had been withdrawn in a part of the ledger that is not here.",
    gaps.UNSEEN_ENTRIES.id: "Whether the call was a repeat, went beyond a budget, or used an approval twice.",
    gaps.UNSEEN_CONSENTS.id: "Whether the people who signed still had the right to.",
    gaps.UNDISCLOSED_ARGUMENTS.id: "What was asked. That was withheld, and these files record no erasure of it.",
    gaps.UNDISCLOSED_RESULT.id: "What came back. That was withheld, and these files record no erasure of it.",
    gaps.ERASED_TERMS.id: "Whether the erased calls kept to their limits. Erasing them also ended any way to check.",
    gaps.UNOPENED_POLICY.id: "What the secret rules say, or which tool was used where this page says private:private.",
    gaps.UNOPENED_CALL.id: "Whether the call that was checked against the secret rules is the one that was sent.",
}
