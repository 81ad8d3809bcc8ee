"""What trust does to recall: endorsed records rank higher, and those in doubt are left out."""

from collections.abc import Iterable, Sequence

from memory.records.changes import links_in
from memory.records.entries import Entry
from memory.records.facts import About, Fact
from memory.records.trust import Endorsement, TrustMarks
from memory.text.terms import terms

# Chosen, not fitted: no benchmark has pins or roles. On the scale of a message's score, which is the log of its odds.
_WEIGHTS: dict[str, float] = {Endorsement.TRUSTED: 1.0, Endorsement.PINNED: 2.0, Endorsement.SOLUTION: 3.0}
# Records of other kinds score about a tenth of that.
STANDALONE_SHARE = 0.1


def weights(marks: TrustMarks) -> dict[int, float]:
    """Return what each record's endorsements add to its score."""
    return {record: sum(_WEIGHTS.get(mark, 0) for mark in each) for record, each in marks.items()}


def contradicting(said: Iterable[Entry], stated: Sequence[Fact], marks: TrustMarks) -> set[int]:
    """Pick the unendorsed records that give a newer address for a trusted one, whether or not a claim came of them.

    Being a solution is no excuse, since anyone can ask a question and mark their own answer.
    """
    addresses = [
        (fact, _label(fact))
        for fact in stated
        if fact.claim.subject.shared and Endorsement.TRUSTED in marks.get(fact.id, ())
        if links_in(fact.claim.value)
    ]
    known = {link for fact in stated for link in links_in(fact.claim.value)} if addresses else set()
    return {
        entry.id
        for entry in said
        for fact, label in addresses
        if marks.get(entry.id, frozenset()) <= {Endorsement.SOLUTION} and entry.time >= fact.claim.time
        if links_in(entry.text) - known and label and label <= {*terms(entry.text)}
    }


def _label(fact: Fact) -> set[str]:
    subject = fact.claim.subject
    return {*terms(f"{subject.id if subject.about is About.THING else ''} {fact.claim.key.replace('_', ' ')}")}
