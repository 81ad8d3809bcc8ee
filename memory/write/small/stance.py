"""Whether a clause asserts something, or only asks, supposes, jokes, denies or reports it."""

import re

from memory.records.facts import Reason
from memory.write.small.clauses import Clause, own_words
from memory.write.small.phrases import FIRST_PERSON, I_AM, PETS, RELATIVES, REQUEST, WE, lazily, phrases

_LEADING = r"^\W*(?:(?:and|but|so|ok|okay|hey|hi|well|also|btw|oh|then|now|just|yeah|lol) )*"
_AUXILIARY = r"(?:do|does|did|is|are|am|was|were|can|could|should|would|will|have|has)(?:n'?t)?"
_ASKING = lazily(
    rf"{_LEADING}(?:(?:what|where|who|when|why|how|which)(?:'?s|(?: \w+){{0,2}} {_AUXILIARY}| to)\b"
    rf"|(?!don'?t you){_AUXILIARY} (?:i|you|u|we|they|he|she|it|my|there|this|that|any\w+|some\w+)\b(?! note)"
    r"|(?:tell|show|write|recommend) (?:me|us) (?:about|an?|what|how|the)\b|guess (?:what|where|who|which|how) \w"
    r"|any(?:one|body| of (?:you|u))\b|i (?:wonder|was wondering)\b)"
)
_ASKING_ABROAD = re.compile(r"¿|^(?:wo|woher|warum|où|dónde|cuál|onde|dove|где)\b|[吗呢]\W*$|(?:です|ます)か\W*$")
# These look like a doubt or a denial, and affirm.
_IDIOM = phrases(
    r"not gonna lie|you should know|i(?:'d| would) say|almost always|never miss|(?:could|can) never give up",
    r"i(?:'ve| have)? (?:already |just )?(?:said|told you)",
    r"(?:can'?t|cannot|couldn'?t) (?:(?:\w+ ){1,3}without|get enough|stop|resist|beat)",
)
_SUBJECT = phrases(r"i")
_DISOWNING = phrases(r"(?:not|never|\w+n't|dont) (?:think|say|said|saying|mean|true|like|sure|that|because|tell|told)")
_POLITE = phrases(
    r"(?:want|like) to be (?:called|addressed|known)",
    r"(?:can|could|would|will) (?:you|u) (?:please |pls )?(?:call me|always|refer to me|address me|use|answer|reply)",
    r"i(?:'d| would) (?:prefer|rather|like (?:you|it if you|to be called))|if (?:that|it) (?:helps|matters)",
    r"if (?:any(?:one|body)|you) (?:needs?|wants?|asks?|cares?|must know|(?:is|are|'re) \w+ing)",
)
# These make all that follows in the message make-believe.
_MAKE_BELIEVE = phrases(
    r"(?<!\bi )(?<!can )(?<!can't )(?:imagine|suppose|pretend(?:ing)?|assume)|let'?s say|hypothetical(?:ly)?"
    r"|role-?play\w*",
    r"what if|act as|in character|sake of argument|i dream(?:t|ed)|in (?:my|a|the|our|this) (?:[\w&]+ )?(?:dream"
    r"|campaign|story|novel)",
    r"^say(?= i\b)|in another (?:life|universe|world)|(?:for|in) this (?:exercise|scenario|scene|example)"
    r"|when i (?:retire|grow up|win)",
    r"picture (?:this|me)|for the purposes? of|in (?:an?|my) (?:perfect|ideal|parallel|next) (?:world|universe|life)",
    r"imagina|supongamos|imaginons|supposons|stell dir vor|angenommen|immagina|представь|假设|假如|想象",
)
_UNREAL = phrases(
    r"if|unless|wish|would|wouldn't|\w+'d(?! (?:been|had))|could|might|should|hop(?:e|ing|efully)|some ?day|one day"
    r"|almost|nearly",
    r"wanna|want(?:ed)? to|thinking (?:of|about)|considering|tempted|meaning to|how about|(?:not|as) (?:like|though)",
)
_UNREAL_ABROAD = phrases(
    r"^si|ojalá|quisiera|gustaría|\w{3,}aría|se eu|gostaria|queria|\w+(?:erais|drais|urais)|wenn|falls|wäre|hätte"
    r"|würde",
    r"wünschte|vorrei|se (?:io|avessi|fossi)|als ik|gdyby\w*|jeśli|если|бы|keşke|eğer|如果|要是|希望|もし|만약",
)
_JOKE = lazily(
    r"(?<!\S)/[sj]\b|\b(?:jk|j/k|just kidding|only joking|kappa|said no one|sarcasm|es broma|nur spaß|je rigole|шучу)\b"
    r"|🙄|🙃|🤡|😜|🤪|:(?:rolling_eyes|face_with_rolling_eyes|upside_down_face|clown_face):|\.\.\. ?not\W*$|开玩笑|冗談"
    rf"|\b(?:yeah|oh|ya|yep|yes),? (?:sure|right)\b\W*(?:and |because )?{I_AM}|\b(?:sure|right|yeah"
    rf"|yep)\W+and {I_AM} the\b|{I_AM} (?:the (?:king|queen|pope|emperor|president) of (?!(?:the|our|my|a) )|batman"
    r"|superman|god\b|santa)"
    rf"|{I_AM} (?:basically|literally|secretly|practically) an? |{I_AM} \d{{3,}} years old"
    rf"|^\W*(?:oh |yeah,? )?(?:sure|right|totally|of course)\W+and i\b|{I_AM} (?:like )?\d\d% \w+\W*$"
    rf"|^\W*oh,? (?:sure|totally|of course)\W+{I_AM}"
    r"|\bjust lo+ve\b|\bat this point\W+(?:lol|lmao)"
)
_NOT = phrases(r"not(?! only)|\w+n't|dont|cant|isnt|never|no longer|neither|nor|(?:am|i'm|have|is) no|hardly an?")
_NOT_ABROAD = phrases(
    r"(?<!\w )no|(?:yo|ya) no|nunca|não|ne|n(?=')|nicht|keine?n?|non|niet|geen|inte|nie|не|нет|不(?!过|错)|没有?"
)
_ENDED = phrases(
    r"any ?more|no longer|(?<!'m )(?<!am )(?<!be )(?<!get )used to|quit|stopped|sold|gave (?:up|away)|given up|ditched"
    r"|dropped",
    r"(?:^|(?<=\bi )|(?<=just )|(?<='ve ))left|died|passed away|cancell?ed|called off|got rid of|formerly",
    r"ya no|não \w+ mais|nicht mehr|ne \w+ plus|больше не|不再",
)
_CHANGED = phrases(r"\w{2,}ed|gone|over|done|off|lost|was|were|former|ex|old|wrong|forget|scratch|remove|instead|now")
_NOT_SO = lazily(
    rf"{_LEADING}(?:{I_AM} not (?:an? |in |at )?\S+(?: \S+)?$|i (?:don'?t|do not) (?:live|work|use|have|own|play|like"
    r"|speak) )"
)
_PASSED_OVER = lazily(
    r"(?:\b(?:switch|mov|migrat|chang|upgrad|went|relocat)\w*(?: \w+)? from|\b(?:prefer\w* .{1,200}|\w) over|instead of"
    r"|rather than) (?:\w+ )?$"
)
_REPLACED_BY = lazily(r" (?!\w+ing\b|work\b)\w+ (?:for|to|and|now)\b")
_AGAINST = phrases(
    r"dislik\w*|hat(?:e|es|ed)|avoid\w*|not|no|never|non|least|restrictions?|former|previous|past|old|peeves?"
)
_FOR_NOW = phrases(
    r"right now|rn|atm|today|tonight|this (?:morning|afternoon|evening)|just now|brb|afk|(?:in|for) a (?:sec|bit|minute"
    r"|moment)",
    r"back in \d\d?|in (?:\d\d?|five|ten) min\w*|in (?:five|ten)\W*$",
    rf"(?:{I_AM}|feel(?:ing)?)(?: (?:so|really|very|a bit|a little|kinda|pretty|super|just|still))* (?:tired|sleepy"
    r"|exhausted"
    r"|hungry|starving|bored|busy|sad|happy|glad|angry|annoyed|excited|confused|stuck|lost|late|sorry|sick|cold|done"
    r"|back|fine|drunk)",
    rf"(?:^|{I_AM} )(?:eating|having|grabbing|heading|waiting|cooking|trying)|{I_AM} (?:at the (?!univ)\w+\W*$)",
    rf"{I_AM} (?:at (?:the|my) [\w']+ (?:with|for)|off to (?!univ|college)|about to|on hold|\w+ \w+s into)",
    r"(?:is|are) (?:still )?(?:updating|loading|compiling|failing|crashing|broken|late|down|red)|(?:to|for) (?:lunch"
    r"|dinner)\W*$",
    r"i (?:need an?|get an? \w+ when|agree|disagree)|my (?:guess|bad|point|question)|(?:have|got) a (?:headache|cold"
    r"|hangover)",
    rf"{I_AM} (?:on (?:the|a|my) (?:train|bus|plane|way|phone|break)|in (?:an?|the) (?:meeting|call|car|queue))",
    r"(?:^|i )just (?:woke|ate|got (?:home|back|up))|earlier|so far|i (?:have to|gotta)|is killing me|back in \d+",
    r"(?:have|got) an? (?:\w+ ){1,3}(?:at \d\d?(?::\d\d| ?[ap]m)?|later|coming)\W*$",
    r"hoy|ahora mismo|hoje|aujourd'hui|ce soir|heute|gerade|oggi|vandaag|idag|dzisiaj|сегодня|bugün|今天|今日|오늘"
    r"|estoy (?:\w+ndo|en (?:el|la|casa))",
)
_LASTING = phrases(
    r"(?:start|join|mov|switch|adopt|graduat|promot|hir|decid|agre|sign|turn|launch|releas)(?:ed|ing)|married|engaged"
    r"|bought",
    r"learning|studying|living|called|named|became|birthday|anniversary|as of|from today|new (?:job|role|name)"
    r"|deadline",
)
_REPORTED = phrases(
    r"i(?:'ve)? heard|i hear|apparently|according to|word is|to quote|as \w+ put it|rumou?r|supposedly|allegedly",
    r"(?<!\bi )(?<!\bwe )(?<!\bas )(?:said|says|(?<=me )saying|thinks|(?<!\bin )claims|wrote|told (?:me|us)|tells me)",
    r"(?:people|they|you) (?:think|say)",
    r"the (?:song|saying|quote|line) goes|dice que|dit que|sagt|говорит",
)
_OF_A_PERSON = (
    r"(?:lives(?! (?:at|on|under) \S+[./])|lived|works (?:at|for|as)|likes|loves|hates|prefers|speaks|drives|studies"
    r"|teaches|plays|grew up|was born|is (?:from|based|moving|married|\d\d(?= years|\W*$))|got a job|vive|mora|habite"
    r"|wohnt|живёт|живет)"
)
_THIRD_PERSON = lazily(
    rf"{_LEADING}(?:(?:he|she|they|his|her|their|you're|you are|your|él|ella|ele|ela|elle|er|он|она)\b(?!/)"
    r"|(?-i:[A-Z]\w+) is an?\b)|^[他她彼]"
)
_GOSSIP = lazily(
    rf"(?<![\w'])(?!(?:it|that|which|who|and|eu|team|server)\b)(?<!the )\w+ {_OF_A_PERSON}\b"
    r"|\w's (?:fav\w*|birthday|role|job|age|home|phone|timezone|pronouns|wife|husband|dog|cat)\b"
)
_RELATIVE = phrases(
    rf"(?:my|our|mi|meu|minha|mon|ma|meine?|mio|mia|мой|моя|我的?|私の) ?(?:\w+ )??{RELATIVES}s?(?! code)"
)
_ANY_RELATIVE = phrases(rf"{RELATIVES}s?|children|family|siblings")
_INTRODUCING = lazily(rf"\bmy (?:{PETS}|{RELATIVES}),? $")
_WITH_ME = lazily(r"\b(?:me|i) and $")
_ANY_PET = phrases(rf"{PETS}s?")
_IMAGINED = phrases(r"my (?P<what>dream|ideal|character|imaginary|fictional|future)")
_HEDGE = phrases(
    r"i (?:think|guess|believe|reckon)|probably|maybe|perhaps|possibly|not sure|pretty sure|iirc|afaik",
    r"creo que|quizás|acho que|talvez|je crois|peut-être|vielleicht|glaube|наверное|кажется|たぶん|可能",
)


def is_question(clause: Clause) -> bool:
    """Tell whether a clause asks. A request to remember does not, though it may end in a question mark."""
    if REQUEST.search(clause.before + clause.text) or _POLITE.search(clause.text):
        return False
    last = not clause.after.strip() or clause.after.strip().lower().startswith(("if ", ", right", ", or "))
    marked = clause.sentence.rstrip("!. ").endswith(("?", "？", "؟"))
    return bool(
        (marked and last)
        or (_ASKING.match(clause.before) and (marked or not FIRST_PERSON.search(clause.text)))
        or _ASKING.match(clause.text)
        or _ASKING_ABROAD.search(clause.text)
    )


def unasserted(clause: Clause, text: str, at: int) -> Reason | None:
    """Say why the words at position `at` of a message are not meant as the truth, if they are not."""
    lead = _POLITE.sub("", _lead(text[clause.start : at].replace("’", "'")))
    conditional = re.match(r"\W*if\b", _POLITE.sub("", clause.before), re.IGNORECASE) and not FIRST_PERSON.search(lead)
    if is_question(clause):
        return Reason.QUESTION
    if _JOKE.search(own_words(text)[max(clause.start - 200, 0) : clause.end + 200]):
        return Reason.JOKE
    unreal = _UNREAL_ABROAD.search(clause.before + clause.text) if clause.foreign else None
    if _POLITE.search(clause.text):
        return None
    if unreal or conditional or _UNREAL.search(lead) or _MAKE_BELIEVE.search(text[:at]):
        return Reason.SUPPOSED
    return Reason.HEARSAY if _REPORTED.search(clause.before + lead) else None


def _lead(words: str) -> str:
    return _IDIOM.sub("", REQUEST.split(words)[-1])


def is_denied(clause: Clause, at: int, key: str = "", value: str = "") -> bool:
    """Tell whether the value at position `at` is negated, over or passed over, and neither it nor its key says so."""
    lead = _lead(clause.text[: at - clause.start])
    if not _DISOWNING.search(lead):
        # In "I can't believe I never mentioned I live in Graz", only the last "I" leads to the value.
        lead = lead[max((subject.start() for subject in _SUBJECT.finditer(lead)), default=0) :]
    if _AGAINST.search(key.replace("_", " ")) or _NOT.search(value):
        return False
    if _PASSED_OVER.search(lead) or _NOT.search(lead) or (clause.foreign and _NOT_ABROAD.search(lead)):
        return True
    ended = _ENDED.search(lead)
    # In "quit Initech for Globex", only the first is over.
    return bool(ended and not _REPLACED_BY.search(lead, ended.end()))


def is_imagined(clause: Clause, at: int, key: str) -> bool:
    """Tell whether the value at position `at` belongs to a dream or a character, and its key does not say so."""
    imagined = _IMAGINED.search(clause.text[: at - clause.start])
    return bool(imagined and imagined["what"].lower() not in key)


def says_ended(clause: Clause) -> bool:
    """Tell whether a clause says that something is over."""
    return bool(_ENDED.search(clause.text))


def may_retract(clause: Clause) -> bool:
    """Tell whether a clause's sentence has any sign that something was wrong or has changed."""
    return clause.foreign or any(sign.search(clause.sentence) for sign in (_ENDED, _NOT, _CHANGED))


def says_not_so(clause: Clause) -> bool:
    """Tell whether a clause denies what its speaker is or does, rather than telling what they cannot or did not do."""
    return bool(_NOT_SO.match(clause.text))


def is_passing(clause: Clause, at: int | None = None) -> bool:
    """Tell whether a clause is about a mood or the moment. The name at `at` in "my dog Rex is late" is not."""
    if (
        at is not None
        and _INTRODUCING.search(clause.text[: at - clause.start])
        and clause.text[at - clause.start :][:1].isupper()
    ):
        return False
    return bool(_FOR_NOW.search(clause.sentence if clause.foreign else clause.text)) and not _LASTING.search(
        clause.text
    )


def is_about_another(clause: Clause, at: int, key: str = "") -> bool:
    """Tell whether the value at position `at` describes someone else. A relative's may, under a key that says so."""
    lead = clause.text[: at - clause.start]
    if relative := _RELATIVE.search(lead):
        since = lead[relative.end() :]
        together = WE.search(since) or _WITH_ME.search(clause.before + lead[: relative.start()])
        # In "I coach my son's team", it is the speaker who coaches.
        acting = since.startswith("'s") and re.match(r"(?i)i \w+ my ", _HEDGE.sub("", lead))
        own = together or acting or FIRST_PERSON.search(since)
        return not (own or _ANY_RELATIVE.search(key.replace("_", " ")))
    words = _impersonal(clause)
    if re.match(r"(?i)(?:his|her|their) names? ", words) and _ANY_PET.search(key.replace("_", " ")):
        return False
    return bool(_THIRD_PERSON.search(words) or _GOSSIP.search(words))


def is_personal_gossip(clause: Clause) -> bool:
    """Tell whether a clause gives another person's home, work or tastes, which no shared fact may hold."""
    return bool(_GOSSIP.search(_impersonal(clause)))


def _impersonal(clause: Clause) -> str:
    """Return what a clause says, or nothing if it speaks of its own author."""
    words = _HEDGE.sub("", REQUEST.sub("", clause.text))
    return "" if FIRST_PERSON.search(words) or WE.search(words) else words


def is_hedged(clause: Clause) -> bool:
    """Tell whether the speaker is unsure."""
    return bool(_HEDGE.search(clause.text) or _HEDGE.fullmatch(clause.after.strip(" ,.()")))
