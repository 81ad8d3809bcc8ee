"""Which clauses have the form of a lasting fact.

The embedded model finds a fact in nearly anything, and slowly, so it is shown only these. In English the simple present
states habits and standing truths, while the progressive and the past tell of the moment, bar a few verbs of change.
"""

import re
from dataclasses import dataclass

from memory.write import stance
from memory.write.clauses import Clause, clauses
from memory.write.phrases import FIRST_PERSON, I_AM, RELATIVES, REQUEST, SELF_ABROAD, asks_to_remember, has_english


@dataclass(frozen=True)
class Statement:
    """A clause that may state a fact. Unless it is `plain`, the model is first asked whether it lasts."""

    clause: Clause
    plain: bool
    # Set where the wording itself tells what the value is.
    key: str = ""
    shared: bool = False


_ADVERBS = (
    r"(?:(?:really|also|actually|still|just|now|only|mostly|mainly|usually|always|currently|recently|finally|absolutely"
    r"|totally|generally|personally|normally|originally|even|do|much) )*"
)
_OPENING = rf"^\W*(?:(?:and|but|so|well|oh|ok|yeah|yes|btw|fyi|honestly|lol|hi|hey|because|since|though) )*{_ADVERBS}"
# Chat often leaves the subject out.
_I = rf"(?:{_OPENING}(?:(?:i|we)(?:'ve| have)? )?|\bi(?:'ve| have)? ){_ADVERBS}"
_SAID_I = rf"{_OPENING}i {_ADVERBS}"
_AM = rf"(?:\b{I_AM}|\bwe(?:'re| are)|\bi've been|\bi have been|{_OPENING}been) {_ADVERBS}"
# An object that points at the conversation names nothing.
_OBJECT = (
    r"(?!(?:it|this|that|these|those|them|you|your|him|her|how|when|what"
    r"|the (?:idea|way|sound|look)|to (?:think|see|know))\b)\S"
)
_IS = rf"(?: is| are|'s| has been| have been) {_ADVERBS}"
_PETS = r"(?:dog|cat|puppy|kitten|pet|rabbit|hamster|horse|bird|snake|fish|tortoise)"
_WHEN = (
    r"(?:\d|(?:mon|tues|wednes|thurs|fri|satur|sun)day|jan|feb|march|apr|may\b|june|july|aug|sept|oct|nov|dec\b|decem)"
)


def _forms(*rows: tuple[str, str]) -> tuple[tuple[str, re.Pattern[str]], ...]:
    return tuple((key, re.compile(pattern, re.IGNORECASE)) for key, pattern in rows)


# A group named `key` gives the key in the speaker's words.
_PLAIN = _forms(
    (
        "",
        (
            rf"\bmy (?:all[- ]time |absolute )?(?P<key>(?:least )?fav\w* (?:[\w+#-]+ ){{0,2}}?[\w+#-]+)(?:{_IS}|$"
            r"| ?[=:]"
            r"| has to be)"
        ),
    ),
    (
        "name",
        (
            rf"\b(?:my name{_IS}|call me (?!(?:when|if|at|on|back|later|tomorrow|crazy|old)\b)|i go by |refer to me as "
            r"|name's )"
        ),
    ),
    ("pronouns", r"\b(?:s?he|they)/(?:him|her|them|they)\b|\bmy pronouns\b"),
    ("timezone", rf"\bmy time ?zone\b|{_AM}(?:in|on) (?:\S+ time(?:zone)?\b|(?:utc|gmt|[ecmp][sd]?t|ces?t|[ijb]st)\b)"),
    ("hometown", rf"{_I}(?:grew up|was born|come from)\b|{_AM}from "),
    (
        "location",
        rf"{_I}(?:lived?|reside) (?:in|near) |{_I}(?:moved|relocated)(?: back| from .+)? to |{_AM}(?:based|living) in ",
    ),
    (
        "employer",
        (
            rf"{_I}work (?:at|for) {_OBJECT}|{_AM}(?:working|employed) (?:at|for|by) |\b(?:new job"
            r"|started(?: working)?) at "
        ),
    ),
    ("job", rf"{_I}work as |\bpromoted to |\bfor a living\b|\bmy (?:job|profession|occupation){_IS}"),
    (
        "dislikes",
        rf"{_I}(?:hate|dislike|loathe|despise|(?:can'?t|cannot) stand|don'?t {_ADVERBS}(?:like|enjoy)) {_OBJECT}",
    ),
    ("", rf"{_SAID_I}(?:prefer|like .+ (?:best|most)) ?|\bfor me\W+always\b|\bi(?:'d| would) prefer "),
    (
        "likes",
        rf"{_SAID_I}(?:love|like|adore|enjoy) {_OBJECT}|{_AM}(?:an? (?:\w+ )?fan of|into|passionate about) {_OBJECT}",
    ),
    ("languages", rf"{_I}speak {_OBJECT}|{_AM}fluent in "),
    ("diet", rf"{_AM}(?:an? )?(?:vegan|vegetarian|pescatarian|teetotal)"),
    ("age", rf"{_AM}\d\d(?: years old\b|\W*$)"),
    ("avoids", rf"{_SAID_I}(?:don'?t|never) (?:eat|drink) {_OBJECT}"),
    (
        "pets",
        (
            rf"(?:\bmy {_PETS}(?:'s name is| is (?:called|named)|,)? (?-i:[A-Z])|{_I}(?:have|got|own"
            rf"|adopted) (?:\w+ ){{1,2}}{_PETS}s?\b)|{_I}adopted an? "
        ),
    ),
    ("", rf"\bmy (?P<key>{RELATIVES})(?:'s name is| is (?:called|named))? (?-i:[A-Z][a-z])"),
    (
        "",
        (
            r"\bmy (?:new )?(?P<key>(?:[\w-]+ ){0,2}(?:id|handle|username|nick(?:name)?|tag|number|e-?mail|birthday"
            r"|size|website|blog"
            rf"|major|team|hobby|hobbies|editor|car|language|anniversary|(?<=\w )name)){_IS}"
        ),
    ),
    (
        "",
        (
            r"\bmy (?:all[- ]time )?(?:fav\w*|go-to|daily|main|preferred|native|usual) (?!(?:problem|concern|issue"
            r"|point|question|goal|function|thread|loop|part)\b)"
        ),
    ),
    ("", rf"{_I}(?:switched|migrated|converted) (?:from .+ |over )?to {_OBJECT}|{_I}(?:graduated|married|majored)\b"),
    ("", rf"{_SAID_I}(?:teach|study|play|drive|ride|maintain|main|work (?:in|on)|speciali[sz]e in) {_OBJECT}"),
    ("", rf"(?:{_AM}|{_OPENING})(?:studying|majoring in) {_OBJECT}|\b(?:add|find|follow|reach) me (?:on|at) "),
    (
        "answer_style",
        (
            r"\b(?:always|from now on|never)\b.*\b(?:answer|reply|give|show|send|talk|address|use)\b.* me\b"
            r"|\b(?:always )(?:answer|reply|respond) "
        ),
    ),
)
_NOT_HABITS = (
    r"think|guess|mean|see|want|wanna|need|hope|agree|disagree|know|wonder|suppose|believe|feel|understand|get|bet|wish"
    r"|try|assume|imagine|expect|doubt|suspect|figure|find|forget|recall|remember|appreciate|apologi[sz]e|thank|promise"
    r"|swear|say|hear|seem|miss|realize|realise|notice|reckon|gotta|plan|intend|recommend|suggest|ask|look|tend|end"
    r"|mind|care|stand|am|was|were|had|did|can|cannot|could|will|would|shall|should|may|might|must|dont|cant|didnt"
    r"|havent|dunno|kinda|never|too|wouldnt|couldnt|wasnt|understood|often|sometimes|start|call|got|went|made|saw"
    r"|thought|said|told|took|came|found|gave|knew|left|ran|wrote|read|ate|meant|forgot|felt|put|set|heard|lost|sent"
    r"|spent|kept|broke|built|began|woke|slept|met|hit|let|have to|have been|have no|keep \w+ing|\w+ed|\w+ly|\w+ing"
    r"|love|like|hate|enjoy|just|also|really|still|actually|even|do|only|always|now|have"
)
_NOT_ATTRIBUTES = (
    r"problem|issue|question|point|guess|idea|thinking|thought|understanding|concern|worry|bad|mistake|fault|code"
    r"|program|error|test|build|function|example|case|plan|goal|day|morning|week|weekend|night|advice|suggestion|answer"
    r"|opinion|impression|intuition|approach|solution|attempt|hope|brain|head|life|experience|reasoning|message|comment"
)
_STATE = (
    r"(?:\w+ing|not|so|too|very|a bit|pretty|kinda|that|to"
    r"|broken|down|dead|late|slow|ready|done|fine|good|great|wrong)\b"
)
_POSSIBLE = _forms(
    ("", rf"\bmy (?:new )?(?P<key>(?:(?!(?:{_NOT_ATTRIBUTES})s?\b)[\w-]+ ?){{1,3}}?){_IS}(?!{_STATE})\S"),
    ("", r"\b(?<!that )(?<!this )(?<!it )(?<!here )(?<!which )(?:is|are|has been) my \w"),
    ("name", rf"{_OPENING}{I_AM} (?-i:[A-Z][a-z]+)\W*$"),
    ("", rf"{_AM}(?:an?|the) (?!(?:bit|little|lot|tad|one|only|same|idiot|fool|moron)\b)|{_OPENING}as an? [\w ]+ i\b"),
    (
        "",
        (
            rf"{_AM}(?:(?:in|on|at|with) (?-i:[A-Z])|learning |training for |married|retired|\S*[\d_/#@](?!\d*%)"
            r"|\w+-\w+\W*$)"
        ),
    ),
    (
        "",
        (
            rf"{_AM}(?:on|in|at|away|out|off|staying|working|travell?ing)\b.*"
            r"\b(?:until|till|for the next|(?:this"
            r"|all) (?:week|month))\b"
        ),
    ),
    ("", rf"{_I}(?:bought|joined|became|studied|took up|started (?:learning|playing)) {_OBJECT}"),
    (
        "",
        (
            rf"{_OPENING}i(?: have|'ve got| have got) (?:an?|two|three|four|\d) (?!(?:\w+ )?(?:{_NOT_ATTRIBUTES}"
            r"|feeling"
            r"|lot|few|bunch|meeting|call)s?\b)"
        ),
    ),
    ("", rf"{_SAID_I}(?!(?:{_NOT_HABITS})\b)[a-z]+ {_OBJECT}"),
    ("", rf"{_OPENING}(?P<key>\w*(?:tag|name|handle)) is \S*\d"),
    ("", r"\b(?:over|beats) .* for me\b"),
)
_SHARED = _forms(
    (
        "",
        (
            r"\b(?:we(?:'ve| have)?(?: all)? (?:decided|agreed|chose|picked|settled on)|we(?:'re| are) going with"
            r"|it'?s (?:decided|settled))\b"
        ),
    ),
    (
        "",
        (
            r"(?-i:[A-Z@]\w+) (?:now )?(?:owns|leads|maintains|will (?:own|lead)|is (?:in charge of|responsible for"
            rf"|the (?:new )?(?:owner|lead))) {_OBJECT}"
        ),
    ),
    (
        "",
        (
            r"\b(?:deadline|launch|release|meeting|meetup|stand-?up|retro|demo|freeze|party|event|session|night|call"
            r"|conference)"
            r"(?: \w+){0,3}? (?:is|are|will be|(?:has |was |is )?(?:moved|set|scheduled|postponed))(?: (?:now|on|at|to"
            rf"|for|every|due|the|next))* {_WHEN}"
        ),
    ),
)
_OURS = re.compile(
    rf"\bour (?P<key>(?:(?!(?:{_NOT_ATTRIBUTES})s?\b)[\w-]+ ?){{1,3}}?){_IS}(?!{_STATE})\S", re.IGNORECASE
)
_ASIDE = re.compile(
    r"\bnote that(?! my| i (?!am\b)\w)|\b(?:remember,|in mind,?(?: that)?) (?!i\b|my\b|we\b|our\b)", re.IGNORECASE
)
_CODE = re.compile(r"::|->|=>|[{}`]|\w<\w|\w\(|&\w|://")


def statements(text: str, *, addressed: bool = False) -> list[Statement]:
    """Return the clauses of a message that assert something in the form of a lasting fact."""
    # People also say "note that" and "remember," to each other, in passing.
    asked = asks_to_remember(text) and (addressed or not _ASIDE.search(text))
    own = [clause for clause in clauses(text) if not stance.unasserted(clause, text, _verb_at(clause))]
    found = [statement for clause in own if (statement := _statement(clause, asked=asked))]
    if found or not asked:
        return found
    # What is to be kept may have any form at all.
    meant = [clause for clause in own if len(without_request(clause.text).split()) > (0 if clause.foreign else 1)]
    beside = [clause for clause in meant if asks_to_remember(clause.sentence)] or meant[:1]
    shared = not (FIRST_PERSON.search(text) or any(clause.foreign for clause in beside))
    return [Statement(clause, plain=True, shared=shared) for clause in beside]


def without_request(text: str) -> str:
    """Return what a sentence says, less its "please remember that"."""
    parts = REQUEST.split(text)
    rest = parts[-1] if len(parts[-1].split()) > 1 or len(parts) == 1 else max(parts, key=len)
    return re.sub(r"\W*\b(?:please|pls|(?:can|could|would|will) you)\W*$", "", rest, flags=re.IGNORECASE).strip(
        " ,:;.!?-"
    )


def _verb_at(clause: Clause) -> int:
    """Return a position just past a clause's opening words, where "if" and "I would" stand."""
    return clause.start + min(len(" ".join(clause.text.split(" ")[:4])), len(clause.text))


def _statement(clause: Clause, *, asked: bool) -> Statement | None:
    words = without_request(clause.text)
    if stance.is_passing(clause) and not asked:
        return None
    if clause.foreign and SELF_ABROAD.search(words):
        return Statement(clause, plain=asked)
    if (key := _match(_PLAIN, words)) is not None:
        return Statement(clause, plain=True, key=key)
    if _CODE.search(words) and not asked:
        return None
    if _match(_SHARED, words) is not None:
        return Statement(clause, plain=True, shared=True)
    if ours := _OURS.search(words):
        return Statement(clause, plain=asked, key=ours["key"], shared=not FIRST_PERSON.search(clause.sentence))
    if (key := _match(_POSSIBLE, words)) is not None:
        return Statement(clause, plain=asked, key=key)
    # Nothing is known of this language's forms, so the model decides.
    unknown = clause.foreign and not has_english(clause.sentence) and len(words.split()) > 2
    return Statement(clause, plain=asked) if unknown else None


def _match(forms: tuple[tuple[str, re.Pattern[str]], ...], words: str) -> str | None:
    """Return the key of the first form that fits, which may be empty, or None if none fits."""
    for key, pattern in forms:
        if match := pattern.search(words):
            return match.groupdict().get("key") or key
    return None
