"""Which clauses may state a lasting fact.

The embedded model finds a fact in nearly anything, and slowly, so it is shown only these. The plainer a clause's
wording, the less it needs to resemble the sorter's examples.
"""

import re
from dataclasses import dataclass, replace

from memory.index.embedder import Embedder
from memory.write import forms, stance
from memory.write.clauses import Clause, clauses
from memory.write.keys import is_vague
from memory.write.phrases import FIRST_PERSON, REQUEST, SELF_ABROAD, asks_to_remember, is_foreign, lazily, phrases
from memory.write.sorter import SENSITIVE_LIKENESS, Likeness, sort

# The likeness to its kind that a clause needs, by its wording. A long clause needs more: it tends to tell a story.
PLAIN_LIKENESS = 0.15
LIKELY_LIKENESS = 0.45
LOOSE_LIKENESS = 0.55
SETTLED_LIKENESS = 0.3
SHARED_LIKENESS = 0.55
USUAL_WORDS = 8
SPARED_WORDS = 2
LIKENESS_PER_WORD = 0.03
# How many of one message's clauses are sorted, and how many of them the model is asked about.
MAX_CLAUSES = 40
MAX_STATEMENTS = 4
MAX_FRAGMENT_WORDS = 4

# People also say "note that" and "keep in mind" to each other, in passing.
_MEANT = lazily(
    rf"(?:{REQUEST.pattern})(?::|\W*$|\W+(?:i|i'?m|my|we|our|it\W*$)\b)|^\W*(?:please )?remember(?: that|:)"
)
_CODE = re.compile(r"::|->|=>|[{}`]|\w<\w|\w\(|&\w|\s{4}")
_CONJUNCTION = lazily(r"^\W*(?:(?:and|but|so|also|because|since|though|well|oh|yeah|btw|fyi) )+")
_FINITE = phrases(r"i|i'?m|we|you|it|that|is|are|was|so|but|not|never|no\w+|please|pls|any\w*|lol|btw|thanks")
# These mean nothing away from their conversation.
_POINTING = phrases(r"(?:over|in|up|down) t?here|(?:in|of|on|for|with) (?:that|those|it)")
_FUTURE = phrases(r"i'll|i will|gonna|going to|(?:plan|hop|try)\w* (?:to|on)|tomorrow")


@dataclass(frozen=True)
class Statement:
    """A clause that may state a fact."""

    clause: Clause
    # The clause with the fragments that complete it, and without its "remember that".
    words: str
    asked: bool = False
    # Set where the wording itself tells what the value is.
    key: str = ""
    shared: bool = False


async def statements(embedder: Embedder, text: str, *, addressed: bool) -> list[Statement]:
    """Return the clauses of a message that assert a lasting fact, or that their author wants kept."""
    asked = asks_to_remember(text) and (addressed or is_foreign(text) or bool(_MEANT.search(text.replace("’", "'"))))
    own = [clause for clause in clauses(text)[:MAX_CLAUSES] if not stance.unasserted(clause, text, _verb_at(clause))]
    whole = [replace(statement, asked=asked) for statement in _completed(own, text)]
    candidates = [statement for statement in whole if _may_last(statement, text)]
    likenesses = await sort(embedder, [statement.words for statement in candidates])
    found = [kept for pair in zip(candidates, likenesses, strict=True) if (kept := _lasting(*pair))]
    return (found or (_requested(candidates, text) if asked else []))[:MAX_STATEMENTS]


def without_request(text: str) -> str:
    """Return what a sentence says, less its "please remember that"."""
    parts = REQUEST.split(text)
    rest = parts[-1] if len(parts[-1].split()) > 1 or len(parts) == 1 else max(parts, key=len)
    rest = re.sub(r"\W\b(?:please|pls|(?:can|could|would|will) you)\W*$", "", rest, flags=re.IGNORECASE)
    return _CONJUNCTION.sub("", rest).strip(" ,:;.!?-")


def _verb_at(clause: Clause) -> int:
    """Return a position just past a clause's opening words, where "if" and "I would" stand."""
    return clause.start + min(len(" ".join(clause.text.split(" ")[:4])), len(clause.text))


def _completed(own: list[Clause], text: str) -> list[Statement]:
    """Join each clause to the fragments after it, as in "I have two cats, Pixel and Dot"."""
    found: list[Statement] = []
    end = 0
    for clause in own:
        follows = found and clause.before and clause.start - end <= len(", ") and found[-1].words
        if follows and _is_fragment(clause):
            first = found.pop().clause
            found.append(Statement(first, without_request(text[first.start : clause.end].replace("’", "'"))))
        else:
            found.append(Statement(clause, without_request(clause.text)))
        end = clause.end
    return [statement for statement in found if statement.words]


def _is_fragment(clause: Clause) -> bool:
    short = len(clause.text.split()) <= MAX_FRAGMENT_WORDS + clause.text.startswith("my ")
    return short and not (clause.foreign or _FINITE.search(clause.text) or REQUEST.search(clause.text))


def _may_last(statement: Statement, text: str) -> bool:
    """Apply the gate's rules to a statement whose value is not known yet, and so may stand at its very end."""
    clause, words = statement.clause, statement.words
    key = forms.PLAIN.key_of(words)
    if stance.is_about_another(clause, clause.end, key or "") and forms.SETTLED.key_of(words) is None:
        return False
    if statement.asked or key == "pets":
        return True
    if stance.is_passing(clause) or _CODE.search(words) or stance.is_imagined(clause, clause.end, ""):
        return False
    if key is not None or forms.SETTLED.key_of(words) is not None:
        return not stance.is_denied(clause, _verb_at(clause), key or "")
    reported = stance.unasserted(clause, text, clause.end) is stance.Reason.HEARSAY
    return not (
        reported or _FUTURE.search(clause.text) or _POINTING.search(words) or stance.is_denied(clause, clause.end)
    )


def _lasting(statement: Statement, likeness: Likeness) -> Statement | None:
    words, asked = statement.words, statement.asked
    if likeness.sensitive >= max(SENSITIVE_LIKENESS, likeness.personal) and not asked:
        return None
    length = LIKENESS_PER_WORD * max(len(words.split()) - USUAL_WORDS, 0 if statement.clause.foreign else -SPARED_WORDS)
    personal, shared = likeness.personal - length, likeness.shared - max(length, 0)
    if (key := forms.PLAIN.key_of(words)) is not None:
        # People like and prefer much in passing.
        needed = LIKELY_LIKENESS if key in ("likes", "dislikes", "preference") else PLAIN_LIKENESS
        return replace(statement, key="" if is_vague(key) else key) if asked or personal >= needed else None
    # "It's settled, the mascot is an otter" settles what follows.
    if (key := forms.SETTLED.key_of(statement.clause.before + words)) is not None and (
        asked or shared >= SETTLED_LIKENESS
    ):
        return replace(statement, key=key, shared=not (key and FIRST_PERSON.search(statement.clause.sentence)))
    if shared >= SHARED_LIKENESS:
        return replace(statement, shared=True)
    key = "" if statement.clause.foreign and SELF_ABROAD.search(words) else forms.LIKELY.key_of(words)
    if key is not None:
        return replace(statement, key=key) if asked or personal >= LIKELY_LIKENESS else None
    return statement if forms.LOOSE.key_of(words) is not None and personal >= LOOSE_LIKENESS else None


def _is_requested_word(statement: Statement) -> bool:
    return asks_to_remember(statement.clause.text) and statement.clause.text.rstrip(".!?").endswith(statement.words)


def _requested(candidates: list[Statement], text: str) -> list[Statement]:
    """What is to be kept may have any form at all."""
    # A lone word is more likely a greeting or a name, unless the request itself holds it.
    meant = [one for one in candidates if " " in one.words or one.clause.foreign or _is_requested_word(one)]
    beside = [statement for statement in meant if asks_to_remember(statement.clause.sentence)] or meant[:1]
    shared = not (FIRST_PERSON.search(REQUEST.sub("", text)) or any(one.clause.foreign for one in beside))
    return [replace(statement, shared=shared) for statement in beside]
