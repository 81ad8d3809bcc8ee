"""The wordings in which English states a lasting fact, and the key that each implies.

The simple present states habits and standing truths, while the progressive and the past tell of the moment, bar a few
verbs of change.
"""

from collections.abc import Mapping

from memory.write.small.phrases import I_AM, PETS, RELATIVES, lazily

_ADVERBS = (
    r"(?:(?:really|also|actually|still|just|now|only|mostly|mainly|usually|always|currently|recently|finally|absolutely"
    r"|totally|generally|personally|normally|originally|even|do|much) ){0,6}"
)
_OPENING = rf"^\W*(?:(?:and|but|so|well|oh|ok|yeah|yes|btw|fyi|honestly|lol|hi|hey|because|since|though) )*{_ADVERBS}"
# Chat often leaves the subject out.
_I = rf"(?:{_OPENING}(?:(?:i|we)(?:'ve| have)? )?|\bi(?:'ve| have)? ){_ADVERBS}"
_SAID_I = rf"{_OPENING}i {_ADVERBS}"
_AM = rf"(?:\b{I_AM}|\bwe(?:'re| are)|\bi've been|\bi have been|{_OPENING}been) {_ADVERBS}"
_MY = rf"(?:(?<!one of )\bmy |{_OPENING})"
# An object that points at the conversation names nothing.
_OBJECT = (
    r"(?!(?:it|this|that|these|those|them|you|your|him|her|how|when|what|both|(?:in )?here|there"
    r"|the (?:idea|way|sound|look)|to (?:think|see|know))\b)\S"
)
_IS = rf"(?: is| are|'s| has been| have been| ?[=:]) {_ADVERBS}"
_FAVOURITE = (
    r"(?:all[- ]time |absolute )?"
    r"(?P<key>(?:least )?fav(?:e|ou?rite)? (?!part|one|moment|is\b)(?:(?!is\b)[\w+#-]+ ){0,2}?[\w+#-]+)"
)
_LABELS = (
    r"id|handle|username|nick(?:name)?|tag|number|e-?mail|birthday|size|website|blog|major|team|hobby|hobbies|editor"
    r"|car|language|anniversary|(?<=\w )name"
)
_ZONES = r"\S+ time(?:zone)?|utc|gmt|[ecmp][sd]?t|ces?t|[ijb]st"
_NOT_ATTRIBUTES = (
    r"problem|issue|question|point|guess|idea|thinking|thought|understanding|concern|worry|bad|mistake|fault|error"
    r"|program|test|build|function|example|case|plan|goal|day|morning|week|weekend|night|advice|suggestion|answer"
    r"|opinion|impression|intuition|approach|solution|attempt|hope|brain|head|life|experience|message|comment"
    r"|part|one|thing|moment|implementation"
)
_ATTRIBUTE = rf"(?P<key>(?:(?!(?:{_NOT_ATTRIBUTES})s?\b)[\w-]+ ){{0,2}}?(?!(?:{_NOT_ATTRIBUTES})s?\b)[\w-]+?)"
_STATE = r"(?:\w+ing|not|so|too|very|a bit|pretty|kinda|that|to|broken|down|dead|late|slow|ready|done|fine|good)\b"
_MUSING = (
    r"think|guess|mean|see|want|need|hope|agree|know|wonder|believe|feel|understand|get|was|had|did|will|find"
    r"|miss|seem|mind|havent|dont|cant|start|appreciate|found|heard|suggest|recommend|already"
    r"|can(?! only)|just (?:took|had|got|made)"
)
_NOT_HABITS = rf"{_MUSING}|am|got|went|made|saw|thought|said|have to|have been|just|do|also|come|\w+ed|\w+ly|\w+ing"
_EVENTS = r"deadline|launch|release|meeting|meetup|stand-?up|retro|demo|freeze|party|event|session|night|conference"
_MOVED = r"(?:is|are|will be|(?:has |was |is )?(?:moved|set|scheduled|postponed))(?: (?:now|on|at|to|for|every|the))*"
_WHEN = r"\d|(?:next |due )?(?:mon|tues|wednes|thurs|fri|satur|sun)day|jan|feb|mar|apr|may\b|ju[nl]|aug|sep|oct|nov|dec"
_IN_CHARGE = r"owns|leads|maintains|will (?:own|lead)|is (?:in charge of|responsible for|the (?:new )?(?:owner|lead))"


class Forms:
    """Patterns with their keys, tried in order. A group named `key` gives the key in the speaker's words."""

    def __init__(self, keys: Mapping[str, str]) -> None:
        self._forms = [(lazily(pattern), key) for pattern, key in keys.items()]

    def key_of(self, words: str) -> str | None:
        """Return the key of the first form that fits, which may be empty, or None if none fits."""
        for pattern, key in self._forms:
            if match := pattern.search(words):
                return match.groupdict().get("key") or key
        return None


PLAIN = Forms(
    {
        rf"{_MY}{_FAVOURITE}(?:{_IS}|, | has to be)": "",
        rf"(?:(?<!it)(?<!that)(?<!this) is|,) my {_FAVOURITE}(?:$|,| by| of| ever)": "",
        rf"{_AM}(?:the|an?) (?:[\w-]+ ){{0,2}}(?:lead|manager|maintainer|head|captain) (?:for|of|on|at) ": "role",
        rf"\bmy name{_IS}|\bi go by |\brefer to me as |{_OPENING}name's ": "name",
        r"\bcalls? me (?!(?:when|if|at|on|back|later|tomorrow|crazy|old|an?)\b)": "name",
        r"\b(?:s?he|they)/(?:him|her|them|they)\b|\bmy pronouns\b": "pronouns",
        rf"\bmy time ?zone\b|{_AM}(?:in |on )?(?:{_ZONES})\b(?<! on time)": "timezone",
        rf"{_I}(?:grew up|(?:was born|born and raised) in (?!\d)|come from)\b|{_AM}from ": "hometown",
        rf"{_I}(?:lived?|reside) (?:out )?(?:in|near) {_OBJECT}|{_AM}(?:based|living) in ": "location",
        rf"{_I}(?:moved|relocated)(?: back| from .{{1,200}})? to (?!the )": "location",
        rf"{_I}work (?:at|for) {_OBJECT}|{_AM}(?:working|employed) (?:at|for|by) ": "employer",
        r"\b(?:new job|started(?: working)?) at (?!\d)": "employer",
        rf"{_I}work as |\bpromoted to |\bfor a living\b|\bmy (?:job|profession|occupation){_IS}": "job",
        rf"{_I}(?:hate|dislike|loathe|despise|(?:can'?t|cannot) stand) {_OBJECT}": "dislikes",
        rf"{_I}(?:don'?t|do not) {_ADVERBS}(?:like|enjoy) {_OBJECT}|\b(?:not|never been) a (?:\w+ )?fan of": "dislikes",
        rf"(?:{_OPENING}|{_AM}|{_I})(?:not|never been) {_ADVERBS}(?:big on|keen on|fond of|into) {_OBJECT}": "dislikes",
        rf"{_SAID_I}(?:prefer|like .+ (?:best|most|more than)) ?|\bi(?:'d| would) (?:prefer|rather) ": "preference",
        rf"{_SAID_I}(?:love|like|adore|enjoy) {_OBJECT}": "likes",
        rf"{_AM}(?:an? (?:\w+ )?fan of|into|passionate about) {_OBJECT}": "likes",
        rf"{_I}speak {_OBJECT}|{_AM}fluent in ": "languages",
        rf"(?:{_AM}|{_I}(?:went|gone) )(?:an? )?(?:vegan|vegetarian|pescatarian|teetotal)": "diet",
        rf"{_AM}\d\d(?: years old\b|\W*$)": "age",
        rf"{_SAID_I}(?:don'?t|never) (?:eat|drink) {_OBJECT}": "avoids",
        rf"\bmy {PETS}(?:'s name is| is (?:called|named)|,)? (?-i:[A-Z])": "pets",
        rf"{_I}(?:have|got|own|adopted) (?:\w+ ){{1,2}}{PETS}s?\b": "pets",
        rf"\bmy (?P<key>{RELATIVES})(?:'s name is| is (?:called|named))? (?-i:[A-Z][a-z])": "",
        rf"\bmy (?:new )?(?P<key>(?:[\w-]+ ){{0,2}}(?:{_LABELS})){_IS}(?!{_STATE})": "",
        rf"\bmy (?:go-to|daily|main|preferred|native|usual) (?!(?:{_NOT_ATTRIBUTES})\b)": "",
        rf"{_I}(?:switched|migrated) (?:from .{{1,99}} |over )?to {_OBJECT}|{_I}(?:graduated|married|majored)\b": "",
        rf"{_SAID_I}(?:teach|study|play|drive|ride|maintain|main|work (?:in|on)|speciali[sz]e in) {_OBJECT}": "",
        rf"(?:{_AM}|{_OPENING})(?:studying|majoring in) {_OBJECT}": "",
        r"\b(?:add|find|follow|reach|ping|e-?mail) me (?:on|at) .{0,200}(?:[_@]|\d{3}| as )": "",
        rf"{_AM}(?:on|in|at|away|out|off|staying)\b.{{0,200}}"
        r"\b(?:until|till|for the next) (?!\d\d?\b\W*$)": "whereabouts",
        r"\b(?:always|from now on)\b.{0,99}\b(?:answer|reply|give|show|send|talk|address|use)\b.{0,99} me\b": "",
    }
)
LIKELY = Forms(
    {
        rf"{_OPENING}my (?:new )?{_ATTRIBUTE}{_IS}(?!{_STATE})\S": "",
        r"^(?!that|this|it|here|which|these)(?:\S+ ){1,3}(?:is|are|has been) my (?!first time|hero)\w": "",
        rf"^[\w ]{{0,24}}(?:{_LABELS}) (?:for|of|on) my \w+{_IS}\S*\d": "",
        rf"{_OPENING}my {_ATTRIBUTE} (?:lives at|runs|uses) {_OBJECT}": "",
        rf"(?:{_AM}|{_OPENING})(?:working from|staying in|away|off) .{{0,200}}\b(?:this|all|next) (?:week|month)\b": "",
        rf"{_OPENING}{I_AM} (?-i:[A-Z][a-z]+)\W*$": "",
        rf"{_AM}(?:an?|the) (?!(?:bit|little|lot|one|only|same)\b)|{_OPENING}as an? [\w ]+ i\b": "",
        rf"{_AM}(?:(?:in|on|at|with) (?-i:[A-Z])|learning |training for |married|retired|\S*[\d_/#@](?!\d*%))": "",
        rf"{_I}(?:can'?t|cannot|couldn'?t) (?:\w+ ){{1,3}}without {_OBJECT}": "",
        rf"{_I}(?:bought|joined|studied|adopted|took up|started (?:learning|playing)) {_OBJECT}": "",
        rf"{_SAID_I}(?!(?:{_NOT_HABITS})\b)[a-z]+ {_OBJECT}|{_OPENING}i've (?:got|been \w+ing) {_OBJECT}": "",
    }
)
LOOSE = Forms(
    {
        rf"{_OPENING}(?:i|i'?m|i've|my) {_ADVERBS}(?!(?:{_MUSING}|do)\b|(?:writ|look|us|try)ing|one of|the only)\w": "",
        rf"{_OPENING}\w+ed my |{_OPENING}turned \d|\bof choice\b": "",
        r"^(?!which|it|that|this).*\b(?:with|for) me(?:$|,)|\bfrom now on\b": "",
        r"^(?:[\w+#-]+ ){1,4}(?:here|user|fan|dev)\b(?:$|,| here| since| for)": "",
        r"^[\w ]{3,24} is \S*[\d#_][^\W\d_]*$|^(?:\S+ ){1,3}(?:is|are) the best\b": "",
    }
)
SETTLED = Forms(
    {
        r"\bwe(?:'ve| have)?(?: all)? (?:agreed|chose|picked|settled on)\b": "",
        r"\bwe(?:'ve| have)?(?: all)? decided (?!to (?!use|go with|drop|keep|ship|move|switch|adopt))": "",
        r"\bwe(?:'re| are) going with\b|\bit'?s (?:decided|settled)\b": "",
        rf"(?-i:[A-Z@]\w{{1,40}}) (?:now )?(?:{_IN_CHARGE}) {_OBJECT}": "",
        rf"\b(?:{_EVENTS})(?: \w+){{0,3}}? {_MOVED} (?:{_WHEN})": "",
        rf"\bour {_ATTRIBUTE}{_IS}(?!{_STATE})\S": "",
    }
)
