"""The words that make an instruction a standing one, and say for whom and on what matter it is."""

from memory.write.small.phrases import phrases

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


def topic_of(instruction: str) -> str:
    """Name the matter on which a new instruction replaces the last, as "answer in French" does "answer in Spanish"."""
    if _ANSWER_IN_A_LANGUAGE.search(instruction):
        return "language"
    return "length" if _LENGTH.search(instruction) and _ANSWERS.search(instruction) else ""
