"""Reading memos from the commonest plain wordings, which needs no model. All that is read still passes the gate."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import reduce
from itertools import islice

from memory.records.entries import Kind
from memory.records.facts import About, Change, Reason
from memory.records.memos import MemoRequest
from memory.text.times.deadlines import MOST_WORDS, split_time, time_named
from memory.write.small import stance
from memory.write.small.clauses import clauses, own_words
from memory.write.small.phrases import phrases

POLITE = r"(?:(?:hey|hi|ok|okay|please|pls|actually|also|and|oh|now|just|(?:can|could|would|will) you)[\s,]++){0,8}"
THANKS = r"(?:[\s,.!]{1,40}+(?:please|pls|thanks|thank you))?[\s.!?]{0,40}+"
# Longer sentences are no memos, and would only make the patterns slow.
_MAX_CHARS = 500
_MOST_SENTENCES = 12


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE | re.DOTALL)


_SENTENCE = re.compile(r"\S(?:[^\n.!?]|[.!?](?=\S)|(?<=\b[ap]\.m)\.|(?<=\b[DM]r)\.)*[.!?]*")
_REMIND = _pattern(
    rf"{POLITE}(?:(?P<when>[^,]{{3,40}}?),? {POLITE})??(?:(?:remind|ping|nudge) me|set (?:me )?a reminder(?: for)?)"
    rf"[ ,:]+(?P<rest>.+?){THANKS}"
)
_NOTHING_ELSE = _pattern(r"(?:\W|hey|hi|okay|ok|no|please|thanks|thank you|that['’]s wrong)*")
_JOINING = _pattern(r"^[\s,:-]*(?:(?:to|that|about|of)\b)?\s*")
# "Remind me what we said on Friday" asks about the past.
_ASKS_TO_RECALL = _pattern(
    r"(?:again,? |(?:of|about) )?(?:what|who|when|where|why|how|which|if|whether|did|do|does|is|was|were)\b|.*\blast$"
)
_RECURS = phrases(
    r"(?:every|each)(?: other| \d+)? (?:\w*day|morning|evening|night|week|month|year|hour|minute)s?"
    r"|daily|weekly"
)

# The words that make an instruction a standing one, and say for whom and on what matter it is.
LANGUAGES = (
    r"english|spanish|portuguese|french|german|italian|dutch|swedish|norwegian|danish|finnish|polish|czech|hungarian"
    r"|romanian|greek|turkish|russian|ukrainian|arabic|hebrew|persian|farsi|hindi|urdu|bengali|tamil|thai|vietnamese"
    r"|indonesian|tagalog|swahili|chinese|mandarin|cantonese|japanese|korean|catalan"
    r"|español|inglés|português|inglês|français|anglais|deutsch|englisch|italiano|inglese"
)
STANDING = (
    r"from now on|from here on|from today|going forward|in (?:the )?future|henceforth|always|never|by default"
    r"|(?:a partir de|de) ahora(?: en adelante)?|siempre|nunca|de agora em diante|a partir de agora|sempre"
    r"|désormais|à partir de maintenant|toujours|ab (?:jetzt|sofort)|in zukunft|immer|d'ora in poi|voortaan"
    r"|отныне|всегда|впредь|以后|从现在(?:开始|起)|今後|これから|앞으로"
)
IN_CHANNEL = r"(?:in|for) this channel|en este canal|neste canal|dans ce (?:canal|salon)|in diesem kanal"
IN_WORKSPACE = r"(?:in|on|for|across) (?:this|the (?:whole|entire)) (?:server|workspace)|in (?:every|all) channels?"

_ANSWER_IN_A_LANGUAGE = phrases(
    r"(?:answer\w*|repl\w+|r[eéi]s?p[oó]nd[\w-]*|speak|talk|write|use|h[aá]bl\w+|fal\w+|parl[\w-]+|antwort\w*|sprich)"
    rf"(?: (?:to|me|mir|only|always|siempre|immer|in|en|em|auf))* (?:\w+ )?(?:{LANGUAGES})",
    r"по-\w+ски",
)
_LENGTH = phrases(r"short(?:er)?|brief(?:ly|er)?|concise(?:ly)?|terse|long(?:er)?|detail(?:ed)?|verbose")
_ANSWERS = phrases(r"answer\w*|repl\w+|respon\w+|be")

_VERBS = (
    r"answer|reply|respond|speak|talk|write|use|keep|be|link|include|give|show|cite|mention|add|start|end|begin|sign"
    r"|format|explain|avoid|skip|put|address|greet|suggest|recommend|point|refer|stick|translate|say|ask|assume|prefer"
    r"|tell|check|list|send|resp[oó]nde\w*|h[aá]bla\w*|responda|fale|réponds\w*|parle\w*|antworte|sprich|rispondi\w*"
    r"|отвечай"
)
_FRAME = rf"(?:{STANDING}|{IN_CHANNEL}|{IN_WORKSPACE})"
_BIDDING = r"you (?:should|must)|i(?: want|'d like) you to|remember to|always|never|only|don'?t|do not"
_ORDER = rf"(?:(?:{_BIDDING}) ){{0,4}}(?:{_VERBS})\b"
_INSTRUCTION = _pattern(
    rf"{POLITE}(?P<before>(?:{_FRAME}[,:]? {POLITE})*)(?P<order>(?:{_ORDER}|stop \w+ing\b|no (?=\w)).+?)"
    rf"(?P<after>(?:,? {_FRAME})*){THANKS}"
)
_LANGUAGE_ALONE = _pattern(
    rf"(?:only )?(?:answer|reply to|respond to|speak to|talk to|write to) me (?:only )?in (?:{LANGUAGES})"
)
_ALWAYS = phrases(r"always|never|siempre|nunca|sempre|toujours|immer|всегда")
_BIDDEN_ALWAYS = _pattern(rf"(?:(?:{_BIDDING}) )*(?:always|never) |(?:resp|h[aá]bla|antw|sprich)\w* {_ALWAYS.pattern}")
_ONCE = phrases(r"(?:this|that) (?:one|time|question|message)|for now|never ?mind|(?:be|use|say|end) (?:it|that|so)$")
_IN_CHANNEL, _IN_WORKSPACE, _ME = phrases(IN_CHANNEL), phrases(IN_WORKSPACE), phrases(r"me|my|i")
_FOR_GOOD = phrases(STANDING)

_SITUATION = r"(?:when(?:ever)?|if|next time) (?P<who>i|we|someone|somebody|anyone|people) (?:asks?|mentions?|says?) "
_CONDITIONAL = _pattern(rf"{POLITE}(?:{_FRAME},? )*(?P<lesson>{_SITUATION}.+?,? {POLITE}{_ORDER}.+?){THANKS}")
_NEXT_TIME = _pattern(
    rf"(?:.*[,:;] )?{POLITE}(?P<lesson>next time,? {POLITE}{_ORDER}.+?|{_ORDER}.+? next time){THANKS}"
)

_PROMISE = _pattern(
    r"\b(?:i'll|i will|i promise (?:to|i'll)|i'?m going to|i am going to) (?:(?:definitely|also|just|then) )?"
    r"(?:send|share|post|write|fix|review|check|look|update|finish|get|have (?!an? )|do|make|push|merge|ship|deploy"
    r"|call|e-?mail|ping|follow|submit|upload|prepare|draft|book|pay|bring|test|file|open|set|take (?:a look|care)|ask"
    r"|let \w+ know|reply|answer|publish|release|add|put|order|schedule|deliver|handle|sort|investigate|run|tell)"
)

_BLOCK = r"(?:your |the |this )?(?:channel'?s? )?(?P<name>persona|charter)(?: (?:of|for) this channel| here)?"
_BLOCK_EDITS = (
    (Change.SET, _pattern(rf"{POLITE}(?:set|change|update) {_BLOCK}(?: to:?|:)\s+(?P<text>.+)")),
    (Change.SET, _pattern(rf"{POLITE}(?:from now on,? )?{_BLOCK} is(?: now:?|:)\s+(?P<text>.+)")),
    (Change.ADD, _pattern(rf"{POLITE}add (?:this )?to {_BLOCK}(?::| that)\s+(?P<text>.+)")),
)


def requests_in(text: str, now: datetime) -> tuple[list[MemoRequest], bool]:
    """Read what a message to the bot asks for, and tell whether it says nothing else. `now` is in the asker's zone."""
    for change, pattern in _BLOCK_EDITS:
        if edit := pattern.fullmatch(text.strip()):
            about = About.WORKSPACE if edit["name"].lower() == "persona" else About.CHANNEL
            return [
                MemoRequest(Kind.BLOCK, about, re.sub(r'(?s)^["“]([^"”]*)["”]\.?$', r"\1", edit["text"]), change)
            ], True
    if any(stance.unasserted(clause, text, clause.start) is Reason.JOKE for clause in clauses(text)[:1]):
        return [], False
    read = {each: reminder_in(each, now) or _lesson(each) or _instruction(each) for each in _sentences(text)}
    found = [wanted for wanted in read.values() if wanted]
    rest = reduce(lambda left, sentence: left.replace(sentence, " "), filter(read.get, read), text)
    return found, bool(found) and _NOTHING_ELSE.fullmatch(rest) is not None


def names_its_situation(lesson: str) -> bool:
    """Tell whether a lesson says when it applies, as "when I ask about deploys, …" does."""
    return re.search(_SITUATION, lesson, re.IGNORECASE) is not None


def topic_of(instruction: str) -> str:
    """Name the matter on which a new instruction replaces the last, as "answer in French" does "answer in Spanish"."""
    if _ANSWER_IN_A_LANGUAGE.search(instruction):
        return "language"
    return "length" if _LENGTH.search(instruction) and _ANSWERS.search(instruction) else ""


def reminder_in(sentence: str, now: datetime) -> MemoRequest | None:
    """Read "remind me on Friday to …". It is not `due` if the sentence gives no single time that can be read."""
    asked = _REMIND.fullmatch(sentence.strip())
    if asked is None or _ASKS_TO_RECALL.match(asked["rest"]):
        return None
    rest, due = asked["rest"], None
    if asked["when"]:
        if not (due := time_named(asked["when"], now)):
            return None
        if (more := split_time(rest, now)) and rest.endswith(more[1]):
            due, rest = time_named(f"{asked['when']} {rest.removesuffix(more[1])}", now), more[1]
    elif timed := split_time(rest, now):
        due, rest = timed
    if not due and not re.search(r"\bto\b", rest):
        return None
    unread = _RECURS.search(sentence) or (due and re.match(r"(?:at|on|in|by|next) ", rest))
    return MemoRequest(Kind.REMINDER, About.PERSON, _JOINING.sub("", rest).strip(" ,"), due=None if unread else due)


def promises_in(text: str, now: datetime) -> list[MemoRequest]:
    """Read what a message's author says that they will do by some time."""
    found = {}
    own = clauses(text) if _PROMISE.search(text.replace("’", "'")) else ()
    promising = ((clause, promise) for clause in own if (promise := _PROMISE.search(clause.text)))
    for clause, promise in islice(promising, _MOST_SENTENCES):
        if stance.is_hedged(clause) or re.search(r"(?i)\b(?:if|unless)\b", clause.sentence):
            continue
        meant = not stance.unasserted(clause, text, clause.start + promise.start())
        if meant and (due := _time_within(f"{clause.text} {clause.before}", now)):
            words = text[clause.start : clause.end].rstrip(".!")
            found[words] = MemoRequest(Kind.PROMISE, About.PERSON, words, due=due)
    return list(found.values())


def _time_within(text: str, now: datetime) -> datetime | None:
    words = text.split()
    runs = (words[at : at + n] for at in range(len(words)) for n in range(MOST_WORDS // 2, 0, -1))
    # Alone, "sun", "sat" and "night" are as often something else.
    named = (" ".join(run) for run in runs if len(run) > 1 or re.match(r"(?i)\w+day|to(?:morrow|night)|eo", run[0]))
    return next(filter(None, (time_named(each, now) for each in named)), None)


def _sentences(text: str) -> Iterator[str]:
    """Yield the sentences that begin in the author's own words, with any quotation inside them."""
    own = own_words(text)
    for found in islice(_SENTENCE.finditer(own), _MOST_SENTENCES):
        line = text[found.start() :].partition("\n")[0]
        sentence = text[found.start() : found.end()] if own[found.end() :].strip() else line
        yield sentence.strip() if len(sentence) <= _MAX_CHARS else "…"


def _instruction(sentence: str) -> MemoRequest | None:
    asked = _INSTRUCTION.fullmatch(sentence.replace("’", "'"))
    if asked is None or _ONCE.search(asked["order"]) or _is_a_question(sentence):
        return None
    frame, order = f"{asked['before']} {asked['after']}", asked["order"]
    about = _whom(frame, order)
    # "List the decisions in this channel" is for now; "in this channel, link the runbook" is for good.
    placed = asked["before"].strip() and not re.match(r"(?i)(?:list|show|tell|give|explain|check)\b", order)
    lasting = _FOR_GOOD.search(frame) or _BIDDEN_ALWAYS.match(order) or _LANGUAGE_ALONE.fullmatch(order)
    if order.lower().startswith("no ") and not _FOR_GOOD.search(frame):
        return None
    # "Never" and "always" are part of what is asked.
    negation = _ALWAYS.search(asked["before"])
    text = sentence[asked.start("before") + negation.start() if negation else asked.start("order") : asked.end("order")]
    return MemoRequest(Kind.INSTRUCTION, about, text, topic=topic_of(text)) if placed or lasting else None


def _whom(frame: str, order: str) -> About:
    if _ME.search(order):
        return About.PERSON
    return (
        About.WORKSPACE if _IN_WORKSPACE.search(frame) else About.CHANNEL if _IN_CHANNEL.search(frame) else About.PERSON
    )


def _lesson(sentence: str) -> MemoRequest | None:
    if _is_a_question(sentence):
        return None
    if asked := _CONDITIONAL.fullmatch(sentence):
        everyone = About.WORKSPACE if _IN_WORKSPACE.search(sentence) else About.CHANNEL
        return MemoRequest(Kind.LESSON, About.PERSON if asked["who"].lower() == "i" else everyone, asked["lesson"])
    if asked := _NEXT_TIME.fullmatch(sentence):
        return MemoRequest(Kind.LESSON, About.PERSON, asked["lesson"])
    return None


def _is_a_question(sentence: str) -> bool:
    return sentence.endswith("?") and not re.search(r"(?i)\b(?:can|could|would|will) you\b|\bplease\b", sentence)
