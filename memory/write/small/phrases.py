"""Lists of phrases as patterns, and the phrases that several rules share."""

import re
from functools import cached_property
from typing import Any, cast

# Scripts that put no space between words, or glue endings onto them.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
WORD_START = rf"(?-i:(?<![^\W{_UNSPACED}])|(?=[{_UNSPACED}]))"
WORD_END = rf"(?-i:(?![^\W{_UNSPACED}])|(?<=[{_UNSPACED}]))"
# A word may start anywhere in such a script, so letting a run of letters match it would take quadratic time.
_RUN = re.compile(r"(?<!\[)\\w(?=\+|\{\d,\})")
# A word may also start after a combining mark or a sign, which that range holds too.
_SPACED_LETTER = "(?-i:(?=\\\\w)[0-9_A-Za-z\u00c0-\u06ff])"


_lazy: list["_Lazy"] = []


class _Lazy:
    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        _lazy.append(self)

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.IGNORECASE)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._compiled, name)


def lazily(pattern: str) -> re.Pattern[str]:
    """Return a pattern that ignores case, and is compiled at first use: together they would delay every start."""
    return cast("re.Pattern[str]", _Lazy(pattern))


def compile_all() -> None:
    """Compile every pattern now, as a server should: each would otherwise hold up all that it serves."""
    for pattern in _lazy:
        pattern.match("")


def phrases(*alternatives: str) -> re.Pattern[str]:
    """Compile a pattern that finds any of the alternatives as whole words, in any case."""
    body = _RUN.sub(_SPACED_LETTER, "|".join(alternatives))
    return lazily(rf"{WORD_START}(?:{body}){WORD_END}")


I_AM = r"(?:i'?m|i am)"
FIRST_PERSON = phrases(r"i|i'?m|i'?ve|my|me|mine|myself")
WE = phrases(r"we|our|ours|us|let's")
PETS = r"(?:dog|cat|puppy|kitten|pet|rabbit|hamster|horse|bird|snake|fish|tortoise)"
RELATIVES = (
    r"(?:brother|sister|mother|father|mum|mom|dad|parent|wife|husband|partner|spouse|(?:girl|boy)?friend|son|daughter"
    r"|kid|child|cousin|uncle|aunt|niece|nephew|grand(?:ma|pa|mother|father)|boss|manager|colleague|co-?worker"
    r"|neighbou?r|(?:room|flat|team|class)mate|buddy|teacher|landlord|ex"
    r"|herman[oa]|amig[oa]|madre|padre|irmão?|mãe|pai|frère|s(?:œ|oe)ur|mère|père|amie?|bruder|schwester|mutter|vater"
    r"|freund(?:in)?|fratello|sorella|брат|сестра|друг|мама|папа|哥哥|姐姐|弟弟|妹妹|朋友|友達)"
)

_ENGLISH = phrases(
    r"the|and|is|are|it|you|that|this|with|for|of|to|my|have|not|but|what|be|at|on|from|i'm|can|if|just|or|we|your"
)
_FOREIGN = phrases(
    r"el|la|los|las|es|en|de|del|que|y|un|una|estoy|por|con|para|em|não|um|uma|como|le|les|et|est|à|suis|une|pas|du|au",
    r"ist|und|der|das|ein|eine|nicht|bin|bei|il|di|che|het|een|niet|och|är|ja|w|nie|się|bir|yo|ma|min|mit|ben|io|eu",
)
# "I", "my" and the commonest verbs of self-description, where English has no such word.
SELF_ABROAD = phrases(
    r"mis?|soy(?! (?:milk|sauce|latte))|vivo|trabajo|tengo|me (?:llamo|gusta\w*|encanta\w*)|prefiero|hablo|estudio",
    r"meus?|minhas?|sou|moro|trabalho|tenho|gosto|je|j(?='\w\w)|mon|mes|ich|mein(?:e[nmr]?)?|mio|sono|abito|lavoro",
    r"ik|mijn|jag|jeg|olen|asun|minun|jestem|mieszkam|pracuję|mój|moja|benim|\w+yorum|saya|aku|tôi",
    r"я|мо[йяеёи]|меня|живу|работаю|أنا|اسمي|אני|मैं|मेर[ाीे]|我|私|僕|俺|저는|나는",
)

_SPELLINGS = {
    "im": "I'm",
    "ive": "I've",
    "dont": "don't",
    "cant": "can't",
    "luv": "love",
    "u": "you",
    "ur": "your",
    "yr": "year",
    "yrs": "years",
    "pls": "please",
    "plz": "please",
}
_CASUAL = lazily(rf"(?<!\S)(?:{'|'.join(_SPELLINGS)})(?!\S)")
_ASIDE = (
    r"tbh|ngl|fwiw|imo|btw|fyi|lol|haha\w*|yeah|yep|nah|ok|okay|oh|um+|well|honestly|personally|basically|anyway"
    r"|by the way|for (?:context|reference|what it's worth)|(?:just )?so you know|to be (?:honest|fair)|fun fact"
)
_ASIDES = lazily(rf"^(?:(?:{_ASIDE}),? )+|(?:,? (?:btw|fyi|tbh|fwiw|by the way)){{1,6}}$")


def plainly(words: str) -> str:
    """Return an English clause in standard spelling, and without asides such as "tbh" and "just so you know"."""
    return _ASIDES.sub("", _CASUAL.sub(lambda word: _SPELLINGS.get(word[0].lower(), word[0]), words))


def is_foreign(text: str) -> bool:
    """Guess that a text is not English, whose rules would then misread it."""
    other_letters = sum(char.isalpha() and not char.isascii() for char in text)
    foreign = (
        len(_FOREIGN.findall(text)) + 2 * len(SELF_ABROAD.findall(text)) + min(other_letters, 1 + other_letters // 3)
    )
    return foreign > 1 + 2 * len(_ENGLISH.findall(text)) + bool(re.search(r"\bI\b", text))


# What stands before a verb that is an order or a request, rather than a report: "I remember" is neither.
_ASKING = (
    r"(?:^|(?<=[,.;:!?>\n-] )|(?<=\n)|(?<=^\W)|^(?:(?:hey|hi|ok) )?@?(?!(?:i|we|you|u|they|any\w+|can'?t|don'?t|still"
    r"|i'll)\b)\w+ |(?:please|pls|plz|(?:can|could|will|would) (?:you|u)|(?:i (?:want|need)|i'd like) you to|you should"
    r"|btw) )(?:(?:please|also|just|and|now|always|oh|so|from now on) ){0,6}"
)
_REQUEST = phrases(
    rf"{_ASKING}(?:remember|memori[sz]e)(?! (?:when|how|what|where|who|which|why|if|whether|to (?!call|use|answer))\b)",
    rf"{_ASKING}(?:note|save|store|record)(?: down)?(?: that| this| my|(?=:))|{_ASKING}(?:make"
    r"|take) (?:a )?note(?! of the)",
    r"(?:don'?t|do not|never) forget(?! to\b)|(?:keep|bear) in mind|for (?:future reference|the record)",
    r"(?:write|jot|note) (?:this|that|it) down|keep track of(?= my| the fact)|i (?:want|need) you to know",
    r"recuerda|acuérdate|no olvides|lembre(?:-se)?|lembra|souviens-toi|rappelle-toi|retiens|n'oublie pas|merke? dir",
    r"vergiss nicht|ricorda(?:ti)?|onthoud|kom ihåg|zapamiętaj|запомни(?:те)?|запам'ятай|unutma|ingat",
    r"记住|記住|覚えて(?:おいて|ください|て)|기억해|याद रख\w*|تذكر",
)
# A request, and the words that tie it to what is to be kept.
REQUEST = lazily(rf"(?:{_REQUEST.pattern})(?: (?:for me|the fact|that|this|que|dass|che|dat)\b)*")


def asks_to_remember(text: str) -> bool:
    """Tell whether a message asks for something to be kept."""
    return bool(_REQUEST.search(text.replace("’", "'")))
