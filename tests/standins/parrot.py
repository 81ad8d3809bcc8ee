"""A script for the stand-in model that repeats all it is shown: the worst case for leaks and for erasure."""

import json
import re

from tests.standins.model import default_script, prompt_text, schema_name

_LINE = re.compile(r'^(\d+)( \(old\))? (.+?): (".*")$', re.MULTILINE)
_RECORD = re.compile(r'^(\d+)\. [^"\n]*(".*")$', re.MULTILINE)
_OWN = re.compile(r"\b[Mm]y (?P<key>[\w ]+?) is (?P<value>[^.,!?]+)")
_SHARED = re.compile(r"\b[Tt]he (?P<key>\w+) of (?P<about>\w+) is (?P<value>[^.,!?]+)")
_RECALLED = re.compile(r"<memory>\n(.*?)\n</memory>", re.DOTALL)


def parrot(body):
    """Reply with what was recalled, summarise by quoting, and note "my K is V" and "the K of THING is V"."""
    lines = chat_lines(body)
    facts = [fact for number, old, _, text in lines if not old for fact in _facts(number, text)]
    match schema_name(body):
        case None:
            recalled = _RECALLED.findall(prompt_text({"messages": body["messages"][1:]}))
            return f"I recall {' '.join(recalled[-1].split())}" if recalled else "OK."
        case "Findings":
            return {"facts": facts}
        case "Digest":
            said = [f"{who} said {text.rstrip('.!?')}." for _, _, who, text in lines if text and who != "The bot"]
            return {"summary": " ".join(said), "facts": facts}
        case "Decisions":
            return {"lines": [number for number, _ in record_lines(body)]}
        case "PageDraft" | "DigestDraft":
            return {"points": [{"text": text[:300], "lines": [number]} for number, text in record_lines(body)]}
    return default_script(body)


def record_lines(body):
    """The number and text of each record from which a page or a digest is written, or decisions are picked."""
    return [(int(number), json.loads(text)) for number, text in _RECORD.findall(prompt_text(body))]


def chat_lines(body):
    """The number, the mark of an old line, the speaker and the text of each line that a model is given to read."""
    return [(int(n), old, who, json.loads(text)) for n, old, who, text in _LINE.findall(prompt_text(body))]


def _facts(number, text):
    found = [*_OWN.finditer(text), *_SHARED.finditer(text)]
    stance = {"about": "me", "asked": "remember" in text.lower(), "sure": "not sure" not in text}
    return [{**stance, **one.groupdict(), "quotes": [{"line": number, "words": one[0]}]} for one in found]


def reply_prompts(server):
    """The text of each prompt for a reply that a server has seen."""
    return [prompt_text(body) for body in server.requests if not schema_name(body)]
