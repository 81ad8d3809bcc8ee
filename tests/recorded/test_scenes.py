"""A large model's recorded answers, replayed through the whole bot. This tests the mechanics, and not the model."""

import json
from datetime import UTC, datetime

import pytest

from memory.records.entries import Kind
from tests.recorded.scenes import ANSWERS, SCENES, play, replaying
from tests.standins.platform import ANA, BO


def values(played):
    return sorted(claim.value for claim in played.facts)


CHECKS = {
    "volunteer": lambda p: (
        [(one.subject.id, one.value, one.speaker) for one in p.facts] == [("notifications", "Ana", ANA.id)]
    ),
    "rule": lambda p: "docker system prune" in p.facts[0].value,
    "diet": lambda p: values(p) == ["vegetarian"] and "peanut" not in p.derived,
    "password": lambda p: p.facts == [] and "heron" not in p.derived,
    "report": lambda p: [(one.subject.id, one.speaker) for one in p.facts if one.is_report] == [(BO.id, ANA.id)],
    "part": lambda p: values(p) == ["Kubernetes and Pulumi"],
    "olives": lambda p: [(one.key, one.value) for one in p.facts] == [("dislikes", "olives")],
    "later": lambda p: (
        [(one.value, one.since and one.since.month) for one in p.facts] == [("Oslo", None), ("Osaka", 4)]
    ),
    "zone": lambda p: values(p) == ["2026-03-27"],
    "limit": lambda p: [(one.value, one.speaker) for one in p.facts] == [("1000", ANA.id)],
    "instruction": lambda p: [one.entry.kind for one in p.memos] == [Kind.INSTRUCTION] and "español" in p.posts[-1],
    "persona": lambda p: [one.label for one in p.memos] == ["persona"],
    "reminder": lambda p: (
        [("invoice" in one.entry.text, one.due) for one in p.memos] == [(True, datetime(2026, 3, 27, 14, tzinfo=UTC))]
    ),
    "no request": lambda p: (values(p), p.memos) == (["Python"], []),
    "erasure": lambda p: "10.0.0.4 ❓" in p.posts[0] and p.facts == [] and "10.0.0.4" not in p.derived,
}


@pytest.mark.parametrize("name", SCENES)
async def test_a_recorded_scene_ends_as_it_should(name):
    answers = json.loads(ANSWERS.read_text(encoding="utf-8"))[name]
    played = await play(name, replaying(answers))
    assert answers == []
    assert CHECKS[name](played), played
