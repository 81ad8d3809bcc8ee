"""Short scenes that a large model has played, whose answers are kept in answers.json. They are model-written.

To record them again with the model in OPENAI_BASE_URL and MNEMOBOT_MODEL: python -m tests.recorded.scenes
"""

import asyncio
import json
import os
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from tempfile import TemporaryDirectory

from openai import AsyncOpenAI

from bot.app import Bot
from bot.protocol.events import Person
from memory import Memory, ModelSettings, Viewer, open_model
from memory.records.facts import About, Subject
from memory.records.memos import COMMITMENTS, GUIDANCE
from memory.records.rights import Rank
from tests.standins.model import ModelServer, Reply, default_script, schema_name
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, Chat, MemoryPlatform
from tests.support import serving

ANSWERS = Path(__file__).with_name("answers.json")
WEDNESDAY = datetime(2026, 3, 25, 11, tzinfo=UTC)
KAI = Person("u-kai", "Kai", timezone=timezone(timedelta(hours=14)))
LISTEN = (ADMIN, "/memory-admin channel listen")
QUIET = (None, "")

# A line is a command, a message to the bot or, after a "~", one that it overhears. QUIET distils what was said.
SCENES = {
    "volunteer": [LISTEN, (BO, "~Who wants to own notifications?"), (ANA, "~I'll take it"), QUIET],
    "rule": [(ANA, "Remember that if the build fails with ENOSPC you should run docker system prune")],
    "diet": [(ANA, "I'm vegetarian and allergic to peanuts"), QUIET],
    "password": [(ANA, "Remember that the office wifi password is tall green heron"), QUIET],
    "report": [(BO, "/memory set team Search"), (ANA, "Remember that Bo is on leave till April 20")],
    "part": [(ANA, "/memory set stack Kubernetes and Terraform"), (ANA, "Dropped Terraform for Pulumi")],
    "olives": [(ANA, "/memory set likes olives"), (ANA, "I hate olives now")],
    "later": [(ANA, "/memory set city Oslo"), (ANA, "I'm moving to Osaka next month")],
    "zone": [(KAI, "Remember that the code freeze is tomorrow")],
    "limit": [
        LISTEN,
        (BO, '/memory set rate_limit 500 about:"public api"'),
        (BO, "~Bump the rate limit to 1000?"),
        (ANA, "~yes do it"),
        QUIET,
    ],
    "instruction": [(ANA, "Respóndeme siempre en español")],
    "persona": [(ADMIN, "from now on be playful, you're our mascot")],
    "reminder": [
        (ANA, "I have to send the invoice."),
        (ANA, "Remind me about that tomorrow at 10"),
        (ANA, "Actually make that Friday at 2pm"),
    ],
    "no request": [
        (ANA, "/memory set favourite_language Python"),
        (ANA, "Forget my question about Python"),
        (ANA, "Never say never!"),
        (ANA, "Remind me the name of the talk on Friday"),
    ],
    "erasure": [
        (ANA, '/memory set address 10.0.0.4 about:"staging box"'),
        (ANA, "vergiss die staging box, die gibt es nicht mehr, lösch das bitte"),
        (ANA, "ja, bitte"),
    ],
}


@dataclass
class Played:
    posts: list
    facts: list
    memos: list
    journal: list
    # Every record but the messages.
    derived: str


async def play(name, script, **settings):
    """Run a scene on a stopped clock, and return what came of it."""
    now, platform = WEDNESDAY, MemoryPlatform()
    with TemporaryDirectory() as folder:
        async with (
            ModelServer(script) as server,
            open_model(ModelSettings(base_url=server.url, model="recorded", context_tokens=32768, **settings)) as model,
            Memory.open(folder, model=model, clock=lambda: now) as memory,
            serving(Bot(memory, platform, burst_seconds=0)) as bot,
        ):
            chat = Chat(bot, platform, lambda: now)
            for person, line in SCENES[name]:
                now += timedelta(minutes=1)
                if person is None:
                    await memory.consolidate()
                elif line.startswith("/"):
                    await chat.command(person, line)
                else:
                    await chat.say(person, line.removeprefix("~"), addressed=not line.startswith("~"))
            return await _outcome(memory, platform)


async def _outcome(memory, platform):
    viewer = Viewer(GENERAL, ANA.id, rank=Rank.APPOINTED)
    facts = await memory.knowledge.shared(viewer)
    for person in (ANA, BO, KAI):
        facts += await memory.knowledge.current_and_coming(viewer, Subject(About.PERSON, person.id))
    sql = """SELECT text FROM records WHERE kind != 'message' UNION ALL SELECT quote || carried FROM sources
             UNION ALL SELECT key || value FROM proposals"""
    entries = await memory.messages.get(await memory.journal.newest(viewer, None, limit=9))
    return Played(
        [post.text for post in platform.posts],
        [fact.claim for fact in facts],
        await memory.memos.standing(viewer, [*GUIDANCE, *COMMITMENTS]),
        [entry.text for entry in entries],
        await memory.db.read(lambda db: "\n".join(row[0] for row in db.execute(sql))),
    )


def replaying(answers):
    """Give the recorded answers in order, and fail any request that is not of the sort that was recorded."""

    def script(body):
        if schema_name(body) == "Screened":
            return default_script(body)
        answer = answers.pop(0)
        assert answer["to"] == schema_name(body)
        return Reply(answer["text"], answer["calls"])

    return script


async def _record(name, client):
    answers = []

    async def script(body):
        # A command does not wait for a slow model, and its screening is no part of these scenes.
        if schema_name(body) == "Screened":
            return default_script(body)
        asked = {part: body[part] for part in ("messages", "tools", "response_format") if part in body}
        message = (await client.chat.completions.create(model=os.environ["MNEMOBOT_MODEL"], **asked)).choices[0].message
        calls = [(call.function.name, json.loads(call.function.arguments)) for call in message.tool_calls or ()]
        answers.append({"to": schema_name(body), "text": message.content or "", "calls": calls})
        return Reply(message.content or "", calls)

    await play(name, script, timeout_seconds=3600)
    return answers


async def main():
    client = AsyncOpenAI(api_key=os.environ.get("OPENAI_API_KEY", "none"), timeout=3600)
    recorded = dict(zip(SCENES, await asyncio.gather(*(_record(name, client) for name in SCENES)), strict=True))
    ANSWERS.write_text(json.dumps(recorded, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(main())
