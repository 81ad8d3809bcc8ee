import json

import pytest

from memory.text.secrets import MASK
from tests.memory.text.test_secrets import BODY, TOKENS
from tests.memory.write.support import fact
from tests.standins.model import Reply
from tests.standins.platform import ANA, BO, dm
from tests.standins.scripts import RESULTS, calling
from tests.standins.small import on_small
from tests.support import files_holding


async def test_a_token_reaches_neither_the_disk_nor_the_model(scribe, data_dir):
    await scribe.tell(f"the deploy fails with {TOKENS[0]} for some reason")
    await scribe.memory.consolidate()
    assert files_holding(data_dir, "the deploy fails")
    assert files_holding(data_dir, BODY) == []
    assert BODY not in json.dumps(scribe.server.requests)


PRIVATE = [("My password is otter99.", "otter99", "password"), ("I take sertraline for it.", "sertraline", "sensitive")]


@pytest.mark.parametrize(("text", "private", "kind"), PRIVATE)
async def test_credentials_and_sensitive_matters_are_never_distilled(scribe, text, private, kind):
    await scribe.hear(f"I live in Oslo. {text}")
    summary = f"Ana lives in Oslo. {text.replace('My', 'Her').replace('I take', 'She takes')}"
    facts = fact("city", "Oslo"), fact("word", private), fact(private, "yes")
    scribe.propose(*facts, summary=summary, private=[{"line": 1, "words": private, "kind": kind}])
    await scribe.memory.writer.consolidate()
    assert (await scribe.held(), await scribe.journal()) == ([("city", "Oslo")], ["Ana lives in Oslo."])
    assert private not in repr(await scribe.proposals())


@on_small
@pytest.mark.parametrize(("text", "private"), [case[:2] for case in PRIVATE])
async def test_the_embedded_model_distils_no_credential_or_sensitive_matter(scribe, text, private):
    await scribe.hear(f"I live in Oslo. {text}")
    await scribe.memory.writer.consolidate()
    [entry] = await scribe.journal()
    assert "Oslo" in entry
    assert private not in f"{entry} {await scribe.held()} {await scribe.proposals()}"


@on_small
async def test_the_bare_answer_to_a_question_for_a_password_is_not_distilled(scribe):
    await scribe.hear("what's the wifi password in the annex?")
    await scribe.hear("it's otter99", BO)
    await scribe.memory.writer.consolidate()
    [entry] = await scribe.journal()
    assert "otter99" not in f"{entry} {scribe.server.requests}"


async def test_a_sensitive_matter_confided_in_a_dm_is_kept_there_alone(scribe):
    allergy, private = fact("allergy", "nuts", asked=True), [{"line": 1, "words": "allergic to nuts"}]
    await scribe.tell("remember that I'm allergic to nuts", allergy, where=dm(ANA), private=private)
    assert (await scribe.held(where=dm(ANA)), await scribe.held()) == ([("allergies", "nuts")], [])


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("remember my password is otter99", "otter99"),
        (f"Can you remember that my key is {TOKENS[2]}?", MASK),
        ("Remember that I live in Oslo. My PIN is 4921.", "4921"),
    ],
    ids=["password", "token", "beside a fact"],
)
@pytest.mark.parametrize(
    ("model", "by_tool"), [("small", False), ("capable", False), ("capable", True)], indirect=["model"]
)
async def test_whoever_asks_to_keep_a_credential_is_told_of_the_refusal(chat, model_server, text, secret, by_tool):
    pairs = [("city", "Oslo")] * ("Oslo" in text) + [("word", secret)]
    if not by_tool:
        model_server.refuses["tools"] = Reply(status=400, error="tools is not supported")
    private = [{"words": secret, "kind": "password"}]
    model_server.script = calling(
        *[("remember", {"key": key, "value": value}) for key, value in pairs if by_tool],
        then=RESULTS,
        Vetting={"asked": True, "private": private},
        Findings={"facts": [fact(*pair, asked=True) for pair in pairs], "private": private},
    )
    await chat.say(ANA, text)
    assert "Not saved: I keep no passwords" in chat.last_post
