"""Which clauses may state a lasting fact.

The embedded model finds a fact in nearly anything, and slowly, so it is shown only these. The plainer a clause's
wording, the less it needs to resemble the classifier's examples. One in no known wording rests on the classifier alone.
"""

import math
import re
from dataclasses import dataclass, replace

from memory.index.embedder import Embedder
from memory.records.facts import Reason
from memory.records.keys import is_vague
from memory.write.small import forms, stance
from memory.write.small.classifier import SENSITIVE_SCORE, KindScores, classify
from memory.write.small.clauses import Clause, clauses
from memory.write.small.phrases import (
    FIRST_PERSON,
    REQUEST,
    SELF_ABROAD,
    asks_to_remember,
    is_foreign,
    lazily,
    phrases,
    plainly,
)

# The similarity to its kind that a clause needs, by its wording. A long clause needs more: it tends to tell a story.
PLAIN_SCORE = 0.15
LIKELY_SCORE = 0.45
LOOSE_SCORE = 0.55
ONGOING_SCORE = 0.7
FORMLESS_SCORE = 0.75
SETTLED_SCORE = 0.3
SHARED_SCORE = 0.55
USUAL_WORDS = 8
SPARED_WORDS = 2
SCORE_PER_WORD = 0.03
# How many of one message's clauses are sorted, and how many of them the model is asked about.
MAX_CLAUSES = 40
MAX_STATEMENTS = 4
MAX_FRAGMENT_WORDS = 4
MAX_REMARK_WORDS = 25
MAX_LEAD_IN_WORDS = 4
MIN_SUBJECTLESS_WORDS = 3

# People also say "note that" and "keep in mind" to each other, in passing.
_MEANT = lazily(
    rf"(?:{REQUEST.pattern})(?::|\W*$|\W+(?:i|i'?m|my|we|our|it\W*$)\b)|^\W*(?:please )?remember(?: that|:)"
)
_CODE = re.compile(r"::|->|=>|[{}`]|\w<\w|\w\(|&\w|\s{4}")
_CONJUNCTION = lazily(
    r"^\W*(?:(?:and|but|so|also|because|though|well|oh|yeah|btw|fyi"
    r"|(?:since|given|seeing as|cause|cuz|coz|cos|bc)(?= (?:i|im|we|my)\b)) )+"
)
_FINITE = phrases(r"i|i'?m|we|you|it|that|is|are|was|so|but|not|\w+n't|never|no\w+|please|pls|any\w*|lol|btw|thanks")
_COMPLETING = lazily(r"(?:mostly|mainly|where i(?:'ve)? (?:live|work|grew)\w*)\b(?!.* i\b)")
# These mean nothing away from their conversation.
_POINTING = phrases(r"(?:over|in|up|down) t?here|(?:in|of|on|for|with) (?:that|those|it)")
# The speaker, perhaps after a lead-in such as "on weekends".
_OWN_SUBJECT = lazily(
    r"(?:(?!as for)(?:on|in|at|by|for|as|over|outside|after|since|when|being|every|most|all|both|the|these|now\w*"
    r"|\w+days|\w+ly|keep|me and)\b(?: (?!(?:it's|he|she|they)\b)\S+){0,7} |(?:you'll |you can )?\w+ (?=me ))?"
    r"(?:(?:i|i'm|i've|my|we|we're|we've|our) \w|me (?:as|by|some|in|under)\b|(?:to|with|for) me\b)"
)
# A verb that has lost its "I", or a phrase that people use only of how things stand with them.
_DROPPED_SUBJECT = phrases(
    r"^(?:(?:just|finally|currently|recently|still|now|also|always) )?(?:am|been|got|have|made|went|took|bought|grew"
    r"|work|live|study|teach|play|speak|love|can't (?:get enough|beat)|\w{2,}ed|\w{2,}ing)(?= )(?! this| that)",
    r"these days|nowadays|now|since|born|raised|years (?:as|in|of)|(?:full|part)[- ]time|day job|fan of|any day"
    r"|(?:mum|mom|dad|mother|father|parent|owner) of|only|(?:number|id|name|handle|tag|mine)(?:'s| is)"
    r"|all the way|for me is",
)
# The progressive tells of the moment, unless something says for how long.
_ONGOING = lazily(r"(?:i'm |i am |we're |we are )?(?:currently |just |still )?\w{2,}ing ")
_SETTLED_IN = phrases(r"these days|nowadays|now|since|years?|every|always")
_OTHER_SUBJECT = phrases(r"you|your|he|she|they|it|it's|that|there's|are|for now|^(?:is|the|where)")
_FUTURE = phrases(
    r"(?:i'll|i will)(?! always)|gonna|going to|(?:plan|hop|try)\w{0,6} (?:to|on)|tomorrow|thinking of|yet to",
    r"i (?:\w+ )?(?:want|need) (?:an?|some)",
)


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

    @property
    def plain(self) -> str:
        """The words as they are matched and sorted. They are not stored."""
        return self.words if self.clause.foreign else plainly(self.words)


async def statements(embedder: Embedder, text: str, *, addressed: bool) -> list[Statement]:
    """Return the clauses of a message that assert a lasting fact, or that their author wants kept."""
    asked = asks_to_remember(text) and (addressed or is_foreign(text) or bool(_MEANT.search(text.replace("’", "'"))))
    own = [clause for clause in clauses(text)[:MAX_CLAUSES] if not stance.unasserted(clause, text, _verb_at(clause))]
    whole = [replace(statement, asked=asked) for statement in _completed(own, text)]
    candidates = [statement for statement in whole if _may_last(statement, text)]
    classified = await classify(embedder, [statement.plain for statement in candidates])
    found = [kept for pair in zip(candidates, classified, strict=True) if (kept := _lasting(*pair, text))]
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
    if _COMPLETING.match(clause.text) and not (clause.before.count(",") > 1 or stance.is_passing(clause)):
        return True
    return short and not (clause.foreign or _FINITE.search(clause.text) or REQUEST.search(clause.text))


def _may_last(statement: Statement, text: str) -> bool:
    """Apply the gate's rules to a statement whose value is not known yet, and so may stand at its very end."""
    clause, words = statement.clause, statement.plain
    key = forms.PLAIN.key_of(words)
    if stance.is_about_another(clause, clause.end, key or "") and forms.SETTLED.key_of(words) is None:
        return False
    if statement.asked or key == "pets":
        return True
    if stance.is_passing(clause) or _CODE.search(words) or stance.is_imagined(clause, clause.end, ""):
        return False
    if key is not None or forms.SETTLED.key_of(words) is not None:
        return not stance.is_denied(clause, _verb_at(clause), key or "")
    reported = stance.unasserted(clause, text, clause.end) is Reason.HEARSAY
    return not (
        reported or _FUTURE.search(clause.text) or _POINTING.search(words) or stance.is_denied(clause, clause.end)
    )


def _lasting(statement: Statement, scores: KindScores, text: str) -> Statement | None:
    words, asked = statement.plain, statement.asked
    if scores.sensitive >= max(SENSITIVE_SCORE, scores.personal) and not asked:
        return None
    length = SCORE_PER_WORD * max(len(words.split()) - USUAL_WORDS, 0 if statement.clause.foreign else -SPARED_WORDS)
    personal, shared = scores.personal - length, scores.shared - max(length, 0)
    if (key := forms.PLAIN.key_of(words)) is not None:
        # People like and prefer much in passing.
        needed = LIKELY_SCORE if key in ("likes", "dislikes", "preference") else PLAIN_SCORE
        return replace(statement, key="" if is_vague(key) else key) if asked or personal >= needed else None
    # "It's settled, the mascot is an otter" settles what follows.
    if (key := forms.SETTLED.key_of(statement.clause.before + words)) is not None and (
        asked or shared >= SETTLED_SCORE
    ):
        return replace(statement, key=key, shared=not (key and FIRST_PERSON.search(statement.clause.sentence)))
    if shared >= SHARED_SCORE:
        return replace(statement, shared=True)
    key = "" if statement.clause.foreign and SELF_ABROAD.search(words) else forms.LIKELY.key_of(words)
    if key is not None:
        return replace(statement, key=key) if asked or personal >= LIKELY_SCORE else None
    return statement if personal >= _needed_alone(statement, text) else None


def _needed_alone(statement: Statement, text: str) -> float:
    """Return the similarity that a clause needs if its wording implies no key."""
    words, clause = statement.plain, statement.clause
    needed = ONGOING_SCORE if _ONGOING.match(words) and not _SETTLED_IN.search(words) else LOOSE_SCORE
    if forms.LOOSE.key_of(words) is not None:
        return needed
    # A long message wanders, and the classifier alone would find something in most.
    if len(text.split()) > MAX_REMARK_WORDS:
        return math.inf
    if _OWN_SUBJECT.match(words):
        return needed
    # Chat drops the subject at the start of a sentence. Further in, such words belong to what came before.
    opens = len(clause.before.split()) <= MAX_LEAD_IN_WORDS and len(words.split()) >= MIN_SUBJECTLESS_WORDS
    if not opens or _OTHER_SUBJECT.search(words):
        return math.inf
    if clause.foreign or _DROPPED_SUBJECT.search(words):
        return needed
    return FORMLESS_SCORE if len(text.split()) <= USUAL_WORDS and not clause.before else math.inf


def _is_requested_word(statement: Statement) -> bool:
    return asks_to_remember(statement.clause.text) and statement.clause.text.rstrip(".!?").endswith(statement.words)


def _requested(candidates: list[Statement], text: str) -> list[Statement]:
    """What is to be kept may have any form at all."""
    # A lone word is more likely a greeting or a name, unless the request itself holds it.
    meant = [one for one in candidates if " " in one.words or one.clause.foreign or _is_requested_word(one)]
    beside = [statement for statement in meant if asks_to_remember(statement.clause.sentence)] or meant[:1]
    shared = not (FIRST_PERSON.search(REQUEST.sub("", text)) or any(one.clause.foreign for one in beside))
    return [replace(statement, shared=shared) for statement in beside]
