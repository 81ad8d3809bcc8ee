"""Scripts in which the stand-in model calls tools."""

import re
from datetime import date, timedelta

from tests.standins.model import Reply, default_script, prompt_text, schema_name
from tests.standins.parrot import chat_lines

# As a script's last words: whatever the tools answered.
RESULTS = object()

_SPOKEN = re.compile(r"^\[\d\d:\d\d\] .+?: (.*)$", re.MULTILINE)
_DATE = re.compile(r"^Date: \w+ (\S+)$", re.MULTILINE)
_REMIND = re.compile(r"[Rr]emind me (?P<when>.+?) to (?P<what>.+)")
_BLOCK = re.compile(r"set (?:your|the) (?P<applies_to>persona|charter) to: (?P<text>.+)")
_INSTRUCT = re.compile(
    r"(?i)(?:(?P<where>in this channel|on this server), |from now on |(?=never |answer me |when \w+ asks? ))"
    r"(?P<text>.+)"
)
_FORGET = re.compile(r"forget my (?P<key>\w+)")
_PROMISE = re.compile(r"I'll .+ tomorrow")
_REACH = {"in this channel": "channel", "on this server": "workspace"}


def obliging(otherwise=default_script):
    """Do what a few set wordings ask: by tool, or in the findings. Note promises, and take "yes" for a yes."""

    def script(body):
        match schema_name(body):
            case None if results := tool_results(body):
                return "\n".join(results)
            case None if body.get("tools") and (calls := _requests(_question(body))):
                return Reply(calls=calls)
            case "Findings":
                asked = {name: [arguments] for name, arguments in _requests(chat_lines(body)[-1][-1])}
                return {**otherwise(body), **asked, "promises": _promises(body)}
            case "Digest":
                return {**otherwise(body), "promises": _promises(body)}
            case "Agreement":
                return {"yes": body["messages"][-1]["content"] == '"yes"'}
        return otherwise(body)

    return script


def _question(body):
    return "".join(_SPOKEN.findall(prompt_text({"messages": body["messages"][-1:]}))[-1:])


def _requests(text):
    for name, pattern in ("remind", _REMIND), ("forget", _FORGET):
        if asked := pattern.fullmatch(text):
            return [(name, {"quote": text, **asked.groupdict()})]
    if asked := _BLOCK.fullmatch(text):
        return [("instruct", {"quote": text, "edit": "replace", **asked.groupdict()})]
    if asked := _INSTRUCT.fullmatch(text):
        lesson = asked["text"].lower().startswith("when ")
        reach = _REACH.get((asked["where"] or "").lower(), "channel" if "someone asks" in text else "me")
        return [("instruct", {"quote": text, "text": asked["text"], "applies_to": reach, "lesson": lesson})]
    return []


def _promises(body):
    due = f"{date.fromisoformat(_DATE.findall(prompt_text(body))[-1]) + timedelta(days=1)} 17:00"
    made = [(number, text) for number, old, _, text in chat_lines(body) if not old and _PROMISE.fullmatch(text)]
    return [{"line": number, "words": text, "due": due} for number, text in made]


def calling(*steps, then="Done.", **answers):
    """In each reply, make these calls one after another. A step may be a function of the last tool result.

    `answers` are those to structured requests, by the name of their schema.
    """

    def script(body):
        if name := schema_name(body):
            return answers.get(name) or default_script(body)
        results = tool_results(body)
        if len(results) >= len(steps) or not body.get("tools"):
            return ("\n".join(results) or "OK.") if then is RESULTS else then
        step = steps[len(results)]
        return Reply(calls=[step(results[-1]) if callable(step) else step])

    return script


def tool_results(body):
    return [message["content"] for message in body["messages"] if message["role"] == "tool"]


def last_reply_request(server):
    return [body for body in server.requests if not schema_name(body)][-1]


async def prompt_for(chat, server, person, where, text="how is it going with you?"):
    """Ask something in an empty window, and return the prompt's system part and all the rest."""
    script, server.script = server.script, default_script
    await chat.bot._memory.messages.start_afresh(where)
    await chat.say(person, text, where)
    server.script = script
    system, *rest = (message["content"] for message in last_reply_request(server)["messages"])
    return system, "\n".join(rest)


def mark_of(body, words):
    """The mark of the first stored line that has some words, or ''."""
    found = re.search(rf"{re.escape(words)}.*(\[†\d+\])$", prompt_text(body), re.MULTILINE)
    return found[1] if found else ""


def citing(words, reply):
    """Reply with the mark of the line that has some words in the place of "{}". Asked as support, answer if any has."""

    def script(body):
        mark = mark_of(body, words)
        if schema_name(body) == "SupportAnswer":
            asks = "?" in prompt_text(body).rpartition("\n")[2]
            return {"is_new_question": asks, "answer": reply.format(mark), "settles_it": bool(mark)}
        return default_script(body) if schema_name(body) else reply.format(mark)

    return script
