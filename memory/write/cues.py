"""The words with which people ask for a memo. Without them in a person's own message, no model can make one."""

from memory.facts import Claim
from memory.records import Kind
from memory.write.clauses import own_words
from memory.write.phrases import phrases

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

_IN_A_LANGUAGE = phrases(
    rf"(?:in|en|em|auf|speak|use|only) (?:\w+ )?(?:{LANGUAGES})", r"по-\w+ски|用[中英日]文|[日本英]+語で|[한국영]+어로"
)
_ANSWER_IN_A_LANGUAGE = phrases(
    r"(?:answer\w*|repl\w+|r[eéi]s?p[oó]nd[\w-]*|speak|talk|write|use|h[aá]bl\w+|fal\w+|parl[\w-]+|antwort\w*|sprich)"
    rf"(?: (?:to|me|mir|only|always|siempre|immer|in|en|em|auf))* (?:\w+ )?(?:{LANGUAGES})",
    r"по-\w+ски",
)
_LENGTH = phrases(r"short(?:er)?|brief(?:ly|er)?|concise(?:ly)?|terse|long(?:er)?|detail(?:ed)?|verbose")
_ANSWERS = phrases(r"answer\w*|repl\w+|respon\w+|be")
_ASKS = {
    "persona": phrases(r"persona|personality|your (?:character|tone|voice)|personalidad|personnalité|persönlichkeit"),
    "charter": phrases(r"charter|this channel is (?:for|about)|(?:purpose|rules) of (?:this|the) channel|charte"),
    "instruction": phrases(
        STANDING,
        IN_CHANNEL,
        IN_WORKSPACE,
        _IN_A_LANGUAGE.pattern,
        r"instructions?|whenever|(?:every|each) time|any ?more|i(?:'d| would)? prefer|stop \w+ing|don'?t|do not"
        r"|(?:answer|reply to|talk to|address) me|your (?:answers|replies)",
    ),
    "lesson": phrases(
        STANDING,
        r"^\W*(?:no|nope|não|non|nein|нет)|wrong|incorrect|not (?:right|true|correct|quite|what)|mistake|actually"
        r"|instead|should(?:'ve| have)|next time|when(?:ever)? (?:i|we|some\w+|any\w+|people) asks?|lesson"
        r"|próxima vez|prochaine fois|nächste[sn] mal|prossima volta|в следующий раз|下次|不对|次回|違う",
    ),
    "reminder": phrases(
        r"remind\w*|(?:ping|nudge|notify|alert|wake|poke) me|snooze|timer|don'?t let me forget|rec[ou]\w+rd\w+"
        r"|av[ií]same|lembr\w+|rappel\w*|erinner\w*|ricord\w+|herinner\w*|påminn\w*|przypomn\w+|hatırlat\w*"
        r"|напомни\w*|нагадай\w*|提醒|リマインド|알려|ذكرني|याद दिला\w*"
    ),
    "promise": phrases(r"i'll|i will|i shall|i promise|i'?m going to|i am going to"),
}
_UNDOES = (
    r"undo|revert|roll back|(?:go|change it|put it|switch) back|deshaz\w*|desfa\w+|annul\w+|rückgängig|отмени\w*|撤销"
)
_UNDO = phrases(_UNDOES)
_ENDS = phrases(
    _UNDOES,
    r"cancel\w*|stop|drop|remove|delete|forget|clear|reset|scrap|take out|never ?mind|no longer|any ?more|no need"
    r"|don'?t remind|(?:i|i've|it's|is|are|all)(?: \w+)? (?:done|did|sent|finished)|olvid\w+|borr\w+|deja de"
    r"|oubli\w+|supprim\w+|vergiss|lösch\w*|забудь|取消|キャンセル|취소",
)


def asks_for(label: str, text: str) -> bool:
    """Tell whether a message's own words could be asking for a memo of some sort."""
    return bool(_ASKS[label].search(own_words(text)))


def asks_to_end(text: str) -> bool:
    """Tell whether a message's own words could be asking for a memo, or some of its words, to be dropped."""
    return bool(_ENDS.search(own_words(text)))


def asks_to_undo(text: str) -> bool:
    """Tell whether a message's own words could be asking for an edit to be taken back."""
    return bool(_UNDO.search(own_words(text)))


def topic_of(claim: Claim) -> str:
    """Name the matter on which a new memo replaces the last, as "answer in French" does "answer in Spanish"."""
    if claim.kind is not Kind.INSTRUCTION:
        return claim.key if claim.kind is Kind.BLOCK else ""
    if _ANSWER_IN_A_LANGUAGE.search(claim.value):
        return "language"
    return "length" if _LENGTH.search(claim.value) and _ANSWERS.search(claim.value) else ""
