"""Cut a message into clauses, leaving out what its author only pasted or quoted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from memory.text.terms import terms
from memory.write.small.phrases import FIRST_PERSON, WORD_END, WORD_START, is_foreign, phrases

# Rules read this much of a message. Both platforms' own limits on what a person types are far lower.
MAX_READ_CHARS = 40_000
# A rule reads each clause with its surroundings, so a text of tiny clauses would be read hundreds of times over.
MAX_READ_CLAUSES = 200
MAX_CLAUSE_CHARS = 600
MIN_STEM_CHARS = 4

_BLOCKS = re.compile(
    r"```.*?(?:```|\Z)|^ *>>>.*|^ *(?:>|&gt;|<\w+> )[^\n]*|\[image: [^\]\n]{0,300}\]", re.DOTALL | re.MULTILINE
)
# Lines of another chat. One such line may be a heading, as in "Update: I moved".
_LOG = re.compile(r"(?:^(?:\[[^\]\n]{1,30}\] )?[\w.-]{1,32}: [^\n]*+\n?){2,}", re.MULTILINE)
_QUOTES = re.compile(
    r"\"[^\"]{1,600}\"|“[^“”]{1,600}”|«[^«»]{1,600}»|「[^「」]{1,600}」|(?<!\w)['‘][^\n]{1,300}?'(?!\w)"
)
_HEADING = phrases(r"about|bio|intro|hobbies|interests|likes|job|work|name|location|update|edit|note|ps|fyi|also")
_NAMING = re.compile(r"\b(?:is|are|called|named|titled|me|by|remember|that|love|like):? $", re.IGNORECASE)
_REPORTING = phrases(r"said|says|wrote|writes|told \w+|reads|posted|claim(?:s|ed)|goes|quote")
# What follows one of these, to the end of the message, is somebody else's text.
_LEAD_IN = phrases(
    r"(?:translate|proofread|rewrite|rephrase|reword|summari[sz]e|(?<!\bi )(?:fix|correct|check|edit|improve"
    r"|make) (?:this|the)|tradu\w+|übersetz\w*|переведи|example|sample|template|lyrics|quote|forwarded|fwd|spam|novel"
    r"|poem|excerpt|draft|(?<!\bmy )(?:bio|biography|e-?mail|letter|essay|story|post|dm)"
    r"|(?<!\bi )(?:said|says|wrote|writes|sent \w+))[^\n:.!?]{0,50}(?:(?<! is):(?!//)| -(?= ))(?=.{12})",
    r"(?:is (?:this|that)(?: \w+)? (?:right|correct|ok)|^from (?:the|a|an|his|her|their) \w+)(?=:)",
    r"how (?:do|would) (?:you|i) say|repeat after me|(?:this|his|her|their|\w+'s) (?:bio|biography|profile|cv)(?=[.:])",
)
_SENTENCE = re.compile(
    r"\S(?>(?:[^\n.!?。！？؟]|[.!?]++(?=[^\s.!?\"')])|(?<=\b[DM]r)\.|(?<=\bSt)\."
    r"|(?<=\w [Nn][or])\.(?= (?:is\b|#?\d)))*)[.!?。！？؟]*"
)
_JOINT = re.compile(
    r"[,;:](?=\s)|[，、；—()]| [-–] |\s(?=(?:but|so(?! (?:you|u) know)|because|though|although|aber|pero|mais)\s)"
    r"|\s(?=(?:since|given|seeing as|cause|cuz|coz|cos|bc) (?:i'?m|i (?!was\b|\w+ed\b|got\b|left\b)))"
    r"|(?<!\bme)\s(?=and (?:even |also )?(?:i|i'm|my|we|now|it)\b)|\s(?=(?:if|unless)\s)"
    r"|\s(?=(?:and )?(?:what's your|(?:what|how) about you|how are you)\b)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Clause:
    """A stretch of a sentence, with what stands around it. Apostrophes are straightened; `start` is in the message."""

    text: str
    start: int
    # The rest of its sentence.
    before: str
    after: str
    foreign: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def sentence(self) -> str:
        return self.before + self.text + self.after


# Every rule asks for these again, for each clause and each guess of one message.
@lru_cache(maxsize=2)
def own_words(text: str) -> str:
    """Blank out code blocks, quotations and text that is handed over, keeping every position."""
    text = _BLOCKS.sub(lambda block: "\n" * len(block[0]), text[:MAX_READ_CHARS].replace("’", "'"))
    text = _LOG.sub(lambda log: "\n".join(map(_unless_speech, log[0].split("\n"))), text)
    text = _QUOTES.sub(lambda quote: " " * len(quote[0]) if _is_speech(quote) else quote[0], text)
    lead_in = _LEAD_IN.search(text.replace("\n", " ") + " ")
    return text[: lead_in.end()] if lead_in else text


def _unless_speech(line: str) -> str:
    """Tell a line of a pasted chat from one of a filled-in form, such as "City: Oslo"."""
    return " " * len(line) if FIRST_PERSON.search(line) and not _HEADING.match(line) else line


def _is_speech(quote: re.Match[str]) -> bool:
    """Tell a quotation from a title or a name in quotation marks."""
    before = quote.string[max(quote.start() - 30, 0) : quote.start()]
    return not _NAMING.search(before) and bool(
        _REPORTING.search(before) or FIRST_PERSON.search(quote[0]) or is_foreign(quote[0]) or quote[0].count(" ") > 5
    )


@lru_cache(maxsize=2)
def clauses(text: str) -> tuple[Clause, ...]:
    """Return the first clauses that are the author's own, in order."""
    return tuple(islice(_clauses(text), MAX_READ_CLAUSES))


def _clauses(text: str) -> Iterator[Clause]:
    for match in _SENTENCE.finditer(own_words(text)):
        sentence, foreign = match[0], is_foreign(match[0])
        joints = list(_JOINT.finditer(sentence))
        starts, ends = [0, *(joint.end() for joint in joints)], [*(joint.start() for joint in joints), len(sentence)]
        for start, end in zip(starts, ends, strict=True):
            if words := sentence[start:end].strip()[:MAX_CLAUSE_CHARS]:
                first = sentence.index(words, start)
                last = first + len(words)
                before, after = (
                    sentence[max(first - MAX_CLAUSE_CHARS, 0) : first],
                    sentence[last : last + MAX_CLAUSE_CHARS],
                )
                yield Clause(words, match.start() + first, before, after, foreign)


def spans(value: str, text: str) -> list[tuple[int, int]]:
    """Return where a value stands in a text as whole words, whatever its case, spacing and punctuation."""
    text = text[:MAX_READ_CHARS].replace("’", "'")
    value = value.replace("’", "'").strip(" \"'.,")
    if not value:
        return []
    words = [re.escape(word) for word in re.split(r"[\s,_-]+", value) if word]
    body = r"[\s,_-]{1,3}(?:and )?".join(words)
    # A model may drop an ending: "March 9" for "March 9th".
    pattern = rf"{WORD_START}{body}(?:s|st|nd|rd|th)?{WORD_END}(?![+#])"
    return [match.span() for match in re.finditer(pattern, text, re.IGNORECASE) if words]


def loose_spans(value: str, clause: Clause) -> list[tuple[int, int]]:
    """Return where a clause has all of a value's words close together, though inflected or in another order."""
    wanted = terms(value)
    found = [(word, terms(word[0])) for word in re.finditer(r"\w++(?![+#])", clause.text)]
    matches = [
        next((word for word, own in found if len(own) == 1 and _same_word(term, own[0], clause)), None)
        for term in wanted
    ]
    words = [word for word in matches if word]
    if not wanted or len(words) < len(wanted) or re.search(r"[+#]|\b(?:no|not|never)\b|n't", value):
        return []
    start, end = min(word.start() for word in words), max(word.end() for word in words)
    close = len(terms(clause.text[start:end])) <= len(wanted) + 1
    return [(clause.start + start, clause.start + end)] if close else []


def _same_word(one: str, other: str, clause: Clause) -> bool:
    """Other languages change the endings of names, too: "Kraków", but "w Krakowie"."""
    stem = max(MIN_STEM_CHARS, len(one) - 2)
    inflected = clause.foreign and one.isalpha() and one[:stem] == other[:stem] and len(other) - len(one) <= 4
    return one == other or inflected
