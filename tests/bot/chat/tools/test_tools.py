"""With a capable model, every request goes through a tool, and no rule answers in its place."""

import re
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta

import pytest

from bot.chat.responder import MAX_ROUNDS
from bot.chat.tools import offered
from bot.chat.tools.tool import MAX_CALLS_PER_ROUND
from memory import Viewer
from memory.records.facts import About, Subject
from memory.records.memos import GUIDANCE
from tests.standins.model import Reply, default_script, prompt_text, schema_name
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM, SECRET, dm


@pytest.fixture
def say(chat, model_server):
    """Say something to a model that makes some calls, and then repeats their results unless it has words of its own."""

    async def say(person, text, *calls, where=GENERAL, then=None, **answers):
        def script(body):
            if name := schema_name(body):
                return answers.get(name) or default_script(body)
            results = [message["content"] for message in body["messages"] if message["role"] == "tool"]
            if calls and not results:
                return Reply(calls=[(name, {"quote": text, **arguments}) for name, arguments in calls])
            return then or "\n".join(results) or "OK."

        model_server.script = script
        return await chat.say(person, text, where)

    return say


async def facts(memory, person=ANA, where=GENERAL):
    return [(fact.claim.key, fact.claim.value) for fact in await memory.facts(Viewer(where, person.id), person.id)]


async def texts(chat, line, person=ANA, where=GENERAL):
    return [row.text for row in (await chat.command(person, line, where)).rows]


def in_a_day(clock, days=1):
    return f"{clock() + timedelta(days=days):%Y-%m-%d} 14:00"


def test_the_tools_take_under_800_tokens():
    assert offered.tokens_of(offered.ALL) < 800


def test_a_capable_models_bot_loads_none_of_the_phrase_rules():
    code = "import sys, bot.app, bot.cli.main, bot.cli.run; print([m for m in sys.modules if '.small' in m])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize(
    "text",
    [
        "Forget my question about Python",
        "Never say never!",
        "Remind me the name of the talk on Friday",
        "what do you know about me?",
        "remember that my password manager is broken",
    ],
)
async def test_no_rule_answers_in_the_models_place(chat, memory, say, text):
    await chat.command(ANA, "/memory set favourite_language Python")
    await say(ANA, text, then="The model's own words.")
    assert [post.text for post in chat.platform.posts] == ["The model's own words."]
    assert await facts(memory) == [("favourite_language", "Python")]
    assert await texts(chat, "/memory instructions") == await texts(chat, "/memory reminders") == []


async def test_a_result_shows_what_was_stored_and_what_else_is_held(chat, say):
    await chat.command(ANA, "/memory set home Oslo")
    await say(ANA, "I moved to Rome", ("remember", {"key": "City", "value": "Rome"}))
    assert "Saved: @Ana city = Rome" in chat.last_post
    assert "home = Oslo" in chat.last_post


async def test_ending_a_part_of_a_value_never_takes_the_rest(chat, memory, say):
    await chat.command(ANA, "/memory set stack Kubernetes and Terraform")
    text = "Dropped Terraform for Pulumi"
    for value in ("", "Pulumi"):
        await say(ANA, text, ("remember", {"key": "stack", "value": value, "ends": "Terraform"}))
        assert await facts(memory) == [("stack", "Kubernetes and Terraform")]
    await say(ANA, text, ("remember", {"key": "stack", "value": "Kubernetes and Pulumi", "ends": "Terraform"}))
    assert await facts(memory) == [("stack", "Kubernetes and Pulumi")]


@pytest.mark.parametrize("text", ["When you give me code, use TypeScript", "Bitte duze mich"])
async def test_an_instruction_in_any_wording_is_kept_and_the_receipt_is_the_models(chat, say, text):
    await say(ANA, text, ("instruct", {"text": text}), then="¡Hecho!")
    assert (chat.last_post, await texts(chat, "/memory instructions")) == ("¡Hecho!", [text])


async def test_an_admins_wish_for_the_bots_manner_changes_the_persona(chat, say):
    call = ("instruct", {"text": "be playful, you're our mascot", "applies_to": "persona"})
    await say(ANA, "from now on be playful, you're our mascot", call)
    assert "only an admin" in chat.last_post
    await say(ADMIN, "from now on be playful, you're our mascot", call)
    assert await texts(chat, "/memory-admin block persona", ADMIN) == ["be playful, you're our mascot"]


async def test_a_reminder_takes_its_text_from_the_message_before_and_moves(chat, memory, clock, say, model_server):
    first = await say(ANA, "I have to send the invoice.")
    await say(ANA, "Remind me about that tomorrow", ("remind", {"what": "send the invoice", "when": in_a_day(clock)}))
    assert chat.last_post.endswith(f"⏰ {in_a_day(clock)} UTC: send the invoice")
    await say(ANA, "anything planned?")
    shown = prompt_text([body for body in model_server.requests if not schema_name(body)][-1])
    number = re.search(r"\[(\d+)\] send the invoice", shown)[1]
    await say(ANA, "Actually make that Thursday at 2", ("remind", {"when": in_a_day(clock, 3), "replaces": number}))
    [moved] = await memory.memos.commitments(Viewer(GENERAL, ANA.id))
    assert (moved.entry.text, f"{moved.due:%Y-%m-%d %H:%M}") == ("send the invoice", in_a_day(clock, 3))
    await chat.delete(first)
    assert await texts(chat, "/memory reminders") == []


@pytest.mark.parametrize("agrees", [True, False])
async def test_an_erasure_waits_for_a_yes_to_words_that_name_what_goes(chat, memory, say, agrees):
    await chat.command(ANA, "/memory set city Oslo")
    await say(ANA, "olvida dónde vivo", ("forget", {"key": "city"}), then="Hecho.", Worded={"text": "¿Lo borro?"})
    assert (chat.last_post, await facts(memory)) == ("Hecho.\n\n¿Lo borro?\n🗑️ city: Oslo ❓", [("city", "Oslo")])
    await say(ANA, "yes", where=replace(GENERAL, thread="another"), Agreement={"yes": True})
    await say(BO, "yes", Agreement={"yes": True})
    await say(ANA, "yes", where=RANDOM, Agreement={"yes": True})
    assert await facts(memory) == [("city", "Oslo")]
    await say(ANA, "sí" if agrees else "mejor no", Agreement={"yes": agrees})
    await say(ANA, "yes", Agreement={"yes": True})
    assert await facts(memory) == ([] if agrees else [("city", "Oslo")])


async def test_one_value_of_a_list_is_erased_by_a_yes_in_the_thread_under_the_request(chat, memory, say):
    await say(ANA, "I like olives and jazz", *(("remember", {"key": "likes", "value": v}) for v in ("olives", "jazz")))
    asked = await say(ANA, "forget that I like olives", ("forget", {"key": "likes", "value": "olives"}))
    assert chat.last_post.endswith('Answer "yes" to confirm.\n🗑️ likes: olives ❓')
    await say(ANA, "yes", where=replace(GENERAL, thread=asked.id), Agreement={"yes": True})
    assert await facts(memory) == [("likes", "jazz")]


async def test_a_yes_from_before_the_question_confirms_nothing_and_one_that_was_not_read_is_not_used_up(
    chat, memory, model_server, say
):
    await chat.command(ANA, "/memory set city Oslo")
    early = []

    async def script(body):
        if schema_name(body) or early:
            return {"yes": True} if schema_name(body) == "Agreement" else default_script(body)
        early.append(await chat.bot.receive(chat.message(ANA, "yes")))
        return Reply(calls=[("forget", {"quote": "forget my city", "key": "city"})])

    model_server.script = script
    await chat.say(ANA, "forget my city")
    await say(ANA, "yes", Agreement=Reply(status=400))
    assert await facts(memory) == [("city", "Oslo")]
    await say(ANA, "yes", Agreement={"yes": True})
    assert await facts(memory) == []


@pytest.mark.parametrize("call", [("forget", "number", {}), ("instruct", "replaces", {"applies_to": "channel"})])
async def test_an_instruction_for_everyone_is_dropped_only_after_a_yes(chat, memory, say, call):
    await chat.command(ADMIN, "/memory-admin instructions add Never give legal advice")
    [old] = await memory.memos.standing(Viewer(GENERAL, ADMIN.id), GUIDANCE)
    await say(ADMIN, "use TypeScript", (call[0], {call[1]: old.entry.id, **call[2]}))
    assert "Never give legal advice ❓" in chat.last_post
    assert "Never give legal advice" in await texts(chat, "/memory instructions")
    await say(ADMIN, "yes", Agreement={"yes": True})
    assert "Never give legal advice" not in await texts(chat, "/memory instructions")


@pytest.mark.parametrize("secret", [True, False])
async def test_a_pasted_value_is_screened_apart(chat, memory, say, secret):
    snippet = "ssh box, and then type sunflower meadow"
    call = ("remember", {"quote": "how to get in", "about": "box", "key": "login", "value": snippet})
    await say(ANA, f"remember how to get in: ```{snippet}```", call, Screened={"password": secret})
    assert len(await memory.knowledge.shared(Viewer(GENERAL, ANA.id))) == (not secret)


async def test_undo_brings_back_what_a_statement_ended(chat, memory, say):
    await say(ANA, "I like olives", ("remember", {"key": "likes", "value": "olives"}))
    await say(ANA, "capers now, not olives", ("remember", {"key": "likes", "value": "capers", "ends": "olives"}))
    await chat.command(ANA, "/memory undo")
    assert await facts(memory) == [("likes", "olives")]


async def test_a_late_yes_erases_nothing(chat, memory, clock, say):
    await chat.command(ANA, "/memory set city Oslo")
    await say(ANA, "forget where I live", ("forget", {"key": "city"}))
    clock.skip(hours=1)
    await say(ANA, "yes", Agreement={"yes": True})
    assert await facts(memory) == [("city", "Oslo")]


async def test_a_fact_from_a_dm_is_erased_from_a_channel_without_being_shown(chat, memory, say):
    await chat.command(ANA, "/memory set hideout Skye", dm(ANA))
    await say(ANA, "forget my hideout", ("forget", {"key": "hideout"}))
    await say(ANA, "yes", Agreement={"yes": True})
    assert ("Skye" in repr(chat.platform.posts), await facts(memory, where=dm(ANA))) == (False, [])


@pytest.mark.parametrize(("person", "left"), [(ANA, 0), (BO, 1), (ADMIN, 0)])
async def test_a_shared_fact_is_erased_by_who_stated_it_or_an_admin(chat, memory, say, person, left):
    await memory.knowledge.set(Viewer(GENERAL, ANA.id), Subject(About.THING, "staging box"), "address", "10.0.0.4")
    await say(person, "forget the staging box, it's gone", ("forget", {"about": "the staging box"}))
    await say(person, "yes", Agreement={"yes": True})
    assert len(await memory.knowledge.shared(Viewer(GENERAL, ANA.id))) == left


@pytest.mark.parametrize("agrees", [True, False])
async def test_an_instruction_in_the_models_words_waits_and_only_then_replaces_the_old(chat, memory, say, agrees):
    await chat.command(ANA, "/memory instructions add be brief")
    [old] = await memory.memos.standing(Viewer(GENERAL, ANA.id), GUIDANCE)
    await say(ANA, "too terse!", ("instruct", {"text": "Answer at length", "replaces": old.entry.id}))
    assert "Answer at length ❓" in chat.last_post
    assert await texts(chat, "/memory instructions") == ["be brief"]
    await say(ANA, "well", Agreement={"yes": agrees})
    assert await texts(chat, "/memory instructions") == ["Answer at length" if agrees else "be brief"]
    assert await texts(chat, "/memory-admin review", ADMIN) == []


async def test_a_call_past_a_rounds_limit_is_told_so(chat, memory, say):
    likes = [f"dish{letter}" for letter in "abcdefghi"]
    await say(ANA, f"I like {' '.join(likes)}", *(("remember", {"key": "likes", "value": like}) for like in likes))
    assert len(await facts(memory)) == MAX_CALLS_PER_ROUND
    assert "this call was not made" in chat.last_post


async def test_the_last_round_keeps_its_tools_and_is_told_that_it_is_the_last(chat, model_server):
    def script(body):
        calling = not schema_name(body) and body.get("tool_choice") != "none"
        return Reply(calls=[("search_memory", {"words": "kiln"})]) if calling else default_script(body)

    model_server.script = script
    await chat.say(ANA, "What of the kiln?")
    *earlier, last = model_server.requests
    assert (len(earlier), last["tools"]) == (MAX_ROUNDS, earlier[0]["tools"])
    assert ["No more calls" in prompt_text(body) for body in (earlier[-1], last)] == [False, True]


async def test_a_write_is_told_though_the_model_fails_after_it(chat, clock, model_server):
    def script(body):
        if body["messages"][-1]["role"] == "tool":
            return Reply(status=500)
        call = ("remind", {"quote": "remind me", "what": "stretch", "when": in_a_day(clock)})
        return default_script(body) if schema_name(body) else Reply(calls=[call])

    model_server.script = script
    await chat.say(ANA, "remind me to stretch")
    assert chat.last_post.startswith("I'll remind you here on ")


async def test_without_tools_one_structured_call_takes_the_requests_and_the_receipt_is_worded(
    chat, say, clock, model_server
):
    model_server.refuses["tools"] = Reply(status=400, error="tools is not supported")
    await say(ANA, "hola, ¿qué tal?")
    found = {"remind": [{"quote": "me recuerdas", "what": "regar", "when": in_a_day(clock)}]}
    await say(ANA, "¿me recuerdas regar mañana?", Findings=found, Worded={"text": "Te aviso mañana."})
    assert chat.last_post == f"Te aviso mañana.\n\n⏰ {in_a_day(clock)} UTC: regar"
    assert await texts(chat, "/memory reminders") == ["regar"]


async def test_commands_are_screened_by_the_model_and_still_work_while_it_is_down(chat, model_server, memory):
    model_server.script = lambda body: {"sensitive": "asma" in prompt_text(body)}
    assert "only if you ask me to" in (await chat.command(ANA, "/memory set salud asma")).text
    assert "Saved" in (await chat.command(ANA, "/memory set salud asma", dm(ANA))).text
    model_server.script = lambda body: Reply(status=503)
    assert "Saved" in (await chat.command(ANA, "/memory set job mortgage broker")).text
    assert "I'll remind" in (await chat.command(ANA, "/memory remind in 2 hours stretch")).text
    for line in ("wifi_password correct horse battery", "door_code 4471"):
        assert "no passwords" in (await chat.command(ANA, f"/memory set {line}")).text
    assert await facts(memory) == [("job", "mortgage broker")]


class TestReports:
    TEXT = "Remember that Bo is on leave till March"

    @pytest.fixture
    async def report(self, say):
        await say(BO, "good morning")

        async def report(value="on leave till March", about="@Bo", text=self.TEXT, *, asked=True, person=ANA, **more):
            call = ("remember", {"about": about, "key": "leave", "value": value})
            await say(person, text, call, Vetting={"asked": asked}, **more)

        return report

    @pytest.mark.parametrize("about", ["@Bo", "Bo", "Bo's leave"])
    async def test_a_report_is_attributed_and_its_subjects_to_erase(self, chat, report, about):
        await report(about=about)
        [row] = (await chat.command(BO, "/memory reports")).rows
        assert (row.text, row.note.startswith("reported by Ana")) == ("on leave till March", True)
        assert "gone" in (await chat.press(ANA, row.buttons[0].action)).text
        await chat.press(BO, row.buttons[0].action)
        assert await texts(chat, "/memory show", BO) == []

    async def test_it_is_made_only_on_request(self, chat, memory, report):
        await report(text="Bo is on leave till March", asked=False)
        assert await facts(memory, BO) == []

    @pytest.mark.parametrize("where", [SECRET, dm(ANA)])
    async def test_it_is_made_only_where_its_subject_can_read(self, chat, memory, report, where):
        await report(where=where)
        assert "that they can read" in chat.last_post

    async def test_it_is_never_sensitive(self, chat, say):
        vetting = {"asked": True, "private": [{"words": "chemo", "kind": "sensitive"}]}
        await say(BO, "good morning")
        await say(
            ANA, "Note that Bo has chemo", ("remember", {"about": "@Bo", "key": "a", "value": "chemo"}), Vetting=vetting
        )
        assert await texts(chat, "/memory reports", BO) == []

    async def test_the_persons_own_word_outranks_it_before_and_after(self, chat, memory, report):
        await report()
        await chat.command(BO, "/memory set leave none planned")
        await report("on leave till May", text="Remember that Bo is on leave till May")
        assert "told me otherwise" in chat.last_post
        assert await facts(memory, BO) == [("leave", "none planned")]

    async def test_it_is_not_added_to_a_persons_own_single_value(self, chat, memory, say):
        await chat.command(BO, "/memory set city Oslo")
        call = ("remember", {"about": "@Bo", "key": "city", "value": "Mordor", "add": True})
        await say(BO, "good morning")
        await say(ANA, "remember Bo also lives in Mordor", call, Vetting={"asked": True})
        assert await facts(memory, BO) == [("city", "Oslo")]

    async def test_a_person_can_refuse_all_reports_and_allow_them_again(self, chat, memory, report):
        await chat.command(BO, "/memory reports off")
        await report()
        assert await facts(memory, BO) == []
        await chat.command(BO, "/memory reports on")
        await report()
        assert await facts(memory, BO) == [("leave", "on leave till March")]

    async def test_its_maker_erases_the_report_and_not_the_persons_own_word(self, chat, memory, report, say):
        await report()
        await chat.command(BO, "/memory set leave none planned")
        await say(ANA, "forget Bo's leave", ("forget", {"about": "@Bo", "key": "leave"}))
        await say(ANA, "yes", Agreement={"yes": True})
        assert await texts(chat, "/memory history leave", BO) == ["none planned"]

    async def test_a_mentioned_member_need_never_have_spoken(self, chat, model_server, memory):
        call = ("remember", {"about": "@Cy", "key": "desk", "value": "by the window"})
        answers = {"Vetting": {"asked": True}, None: Reply(calls=[call])}
        model_server.script = lambda body: (
            "OK." if body["messages"][-1]["role"] == "tool" else answers[schema_name(body)]
        )
        await chat.say(ANA, "note that @Cy sits by the window", mentions=("u-cy",))
        [fact] = await memory.facts(Viewer(GENERAL, ANA.id), "u-cy")
        assert (fact.claim.is_report, fact.subject_name) == (True, "Cy")
