"""Each speaker's profile: the foremost of their facts that may be known here. It is rendered, and never stored."""

from collections.abc import Collection, Sequence

from bot.chat.request import Request
from memory import Memory
from memory.dreams import FADED_CONFIDENCE
from memory.facts import About, Fact, Subject
from memory.llm.model import count_tokens
from memory.recall.packing import fact_text
from memory.records import Entry

MOST_SPEAKERS = 5
# What it takes to address someone rightly comes first.
_FOREMOST = ("name", "preferred_name", "nickname", "pronouns", "timezone", "languages", "role", "job", "location")


async def render(
    memory: Memory, request: Request, speakers: Sequence[str], shown: Collection[int], tokens: int
) -> tuple[list[str], list[Entry]]:
    """Return the lines of the profiles of some speakers, less the facts already `shown`.

    The first speaker has twice the room of each other.
    """
    chosen = speakers[:MOST_SPEAKERS]
    share = tokens // (len(chosen) + 1)
    now = memory.clock().astimezone(request.person.timezone)
    stated = await memory.recaller.standing(request.viewer, [Subject(About.PERSON, person) for person in chosen], now)
    every = [fact for fact in stated if not fact.claim.is_report]
    held = {person: sorted((fact for fact in every if fact.claim.subject.id == person), key=_rank) for person in chosen}
    entries = {entry.id: entry for entry in await memory.log.get(fact.id for fact in every)} if every else {}
    lines, used = [], []
    for person, facts in held.items():
        room = share * (2 if person == chosen[0] else 1)
        for fact in (fact for fact in facts if fact.id in entries and fact.claim.confidence > FADED_CONFIDENCE):
            line = fact_text(fact, request.labels, now)
            if count_tokens(line) <= room:
                room -= count_tokens(line)
                if fact.id not in shown:
                    lines.append(line)
                    used.append(entries[fact.id])
    return lines, used


def _rank(fact: Fact) -> tuple[int, bool, int, float]:
    claim = fact.claim
    place = _FOREMOST.index(claim.key) if claim.key in _FOREMOST else len(_FOREMOST)
    return place, not fact.locked, -max(fact.support, len(claim.evidence)), -claim.time.timestamp()
