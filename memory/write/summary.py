"""What any summary may say."""

from collections.abc import Iterable, Sequence

from memory.records.entries import Entry
from memory.records.facts import Fact, Reason
from memory.text.quotes import sentences
from memory.text.terms import terms
from memory.write.gate import has_credential
from memory.write.proposals import Withheld
from memory.write.transcript import speaker

MAX_SUMMARY_CHARS = 900


def entry(summary: str, messages: Sequence[Entry], shown: Iterable[Fact], withheld: Sequence[Withheld]) -> str:
    """Drop the sentences that repeat withheld words, or that took a value from the held facts that were `shown`.

    Erasing such a fact would not find the copy.
    """
    said = {term for one in messages for term in terms(f"{speaker(one)} {one.time.day} {one.time:%B %Y} {one.text}")}
    values = (set(terms(fact.claim.value)) for fact in shown)
    # A date in full is how the summary is asked to write one that the messages give in other words.
    unsaid = [value for value in values if not value <= said and not all(map(str.isdecimal, value - said))]
    kept = (
        sentence
        for sentence in sentences(summary)
        if not any(map(set(terms(sentence)).issuperset, unsaid))
        if not any(_hints_at(part, sentence) for part in withheld)
    )
    return fitted("\n".join(kept))


def _hints_at(part: Withheld, sentence: str) -> bool:
    """A summary rewords, so one word of a password is enough, and most of the words of another matter."""
    own = set(terms(part.words))
    shared = own.intersection(terms(sentence))
    return part.touches(sentence) or (bool(shared) and (part.reason is Reason.CREDENTIAL or 2 * len(shared) > len(own)))


def fitted(summary: str) -> str:
    """Return a summary's first sentences, once each, less any that has a credential's form."""
    text = ""
    for sentence in dict.fromkeys(sentences(summary)):
        if text and len(text) + len(sentence) >= MAX_SUMMARY_CHARS:
            break
        if not has_credential(sentence):
            text = f"{text} {sentence[:MAX_SUMMARY_CHARS]}".strip()
    return text
