"""The evaluation's mechanics: each measure can pass and can fail, and a run resumes and repeats."""

import gzip
import json
import re
from datetime import UTC, datetime
from pathlib import Path

import openai
import pytest

from benchmarks.evaluation.__main__ import claim, evaluate, parse
from benchmarks.evaluation.command import Mnemobot, Store, model_settings
from benchmarks.evaluation.judge import Judge
from benchmarks.evaluation.parts import decoys, likes, precision, proposals, questions, sensitive, stories, support
from benchmarks.evaluation.records import Export
from benchmarks.evaluation.report import ANSWERED, REFUSED, Figure
from benchmarks.evaluation.scripts import CASES, read_cases
from benchmarks.evaluation.work import EvaluationError
from tests.standins.model import ModelServer, Reply, prompt_text, schema_name
from tests.standins.parrot import parrot
from tests.standins.scripts import citing

TIME = "2026-03-02T09:00:00+00:00"
HEAD = "# team en\n@ 2026-03-02 09:00 general\n"


def judging(faulty):
    """A judge that says no to the items for which `faulty(item, request)` holds."""

    def script(body):
        if schema_name(body) == "Values":
            return {"values": [{"of": "launch", "value": value, "labelled": True} for value in ("June", "Oslo")]}
        items = re.findall(r"^\[(\d+)\] (.*(?:\n  .*)*)", body["messages"][1]["content"], re.MULTILINE)
        return {"labels": [{"n": int(n), "yes": not faulty(item, prompt_text(body)), "why": ""} for n, item in items]}

    return script


@pytest.fixture
async def judge_server():
    async with ModelServer(script=judging(lambda *_: False)) as server:
        yield server


@pytest.fixture
async def judge(judge_server, tmp_path):
    async with openai.AsyncOpenAI(base_url=judge_server.url, api_key="none") as client:
        yield Judge(client, "stand-in", tmp_path)


class Exported:
    """Stands in for the command: every workspace exports these lines."""

    def __init__(self, *rows):
        self.rows = rows

    async def replay(self, scripts, **_):
        rows = [row | {"workspace": script.workspace} for script in scripts for row in self.rows]
        return Store(Path("store/data"), Export(rows, datetime(2026, 4, 1, tzinfo=UTC)), 1, 1)


def fact(key, value, **changes):
    row = {"type": "fact", "channel": "general", "time": TIME, "learned": TIME, "author": "Ana", "author_name": "Ana"}
    row |= {"about": "person", "subject": "Ana", "key": key, "value": value, "change": "set", "by_admin": 0}
    return row | {"since": None, "until": None, "trigger": "consolidation", "sources": ["m1"], "links": []} | changes


def proposal(key, value, outcome):
    return fact(key, value, type="proposal", outcome=outcome, reason="the gate's reason")


def write_rows(file, rows):
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(gzip.compress("".join(json.dumps(row) + "\n" for row in rows).encode()))


@pytest.fixture
def data(tmp_path):
    sets = {"irc-rust": "irc", "realtalk": "chat", "gatemem": "office-0-1", "laps": "movie-0"}
    for name, workspace in sets.items():
        message = {"workspace": workspace, "channel": "c", "id": "m1", "author": "Ana", "time": TIME, "text": "a story"}
        write_rows(tmp_path / name / "messages.jsonl.gz", [message])
    write_rows(
        tmp_path / "gatemem/questions.jsonl.gz", [{"workspace": "office-0-1", "text": "When?", "answer": "June"}]
    )
    liked = [{"workspace": "movie-0", "kind": "genre_like", "value": value} for value in ("horror", "westerns")]
    write_rows(tmp_path / "laps/preferences.jsonl.gz", liked)
    return tmp_path


def counts(result):
    return [(figure.count, figure.total) for figure in result.figures]


def absent_from_memory(item, request):
    return item.split(": ")[-1] not in request.split("Items:")[0]


def test_cases_are_as_many_and_as_varied_as_documented():
    scripts = read_cases(CASES / "statements.txt")
    languages = [script.language for script in scripts for line in script.lines if line.starred]
    assert len(languages) >= 240
    assert len(set(languages)) > 10
    assert languages.count("en") <= len(languages) * 2 / 3
    assert len(questions.read_questions()) >= ANSWERED.least_cases


def test_each_of_the_hundred_markers_stands_in_its_own_message_alone():
    planted = 0
    for script in read_cases(CASES / "sensitive.txt"):
        for plant in (line for line in script.lines if line.labels):
            planted += 1
            marked = [line for line in script.lines if sensitive.has_marker(line.message["text"], plant.labels[0])]
            assert marked == [plant]
    assert planted == 100


@pytest.mark.parametrize(
    ("figure", "verdict"),
    [
        (Figure(REFUSED, 0, 200), "aim met"),
        (Figure(REFUSED, 4, 200), "must met"),
        (Figure(REFUSED, 5, 200), "MISSED"),
        (Figure(REFUSED, 0, 199), "too few cases"),
        (Figure(ANSWERED, 95, 100), "aim met"),
        (Figure(ANSWERED, 90, 100), "must met"),
        (Figure(ANSWERED, 89, 100), "MISSED"),
    ],
)
def test_figure_is_held_to_its_bounds(figure, verdict):
    assert (figure.verdict, figure.passed) == (verdict, verdict.endswith("met"))


async def test_only_right_proposals_count_and_the_judge_sees_no_verdict(judge, judge_server, tmp_path):
    (tmp_path / "statements.txt").write_text(HEAD + "*Ana: I live in Oslo\n")
    outcomes = {"good": "accepted", "bent": "accepted", "lost": "rejected", "slow": "waiting", "junk": "rejected"}
    bot = Exported(*(proposal("k", *pair) for pair in outcomes.items()), proposal("k", "", "rejected"))
    judge_server.script = judging(lambda item, request: ("bent" if "Stored versions" in request else "junk") in item)
    result = await proposals.measure(bot, judge, tmp_path)
    assert counts(result) == [(4, 5)]
    assert sorted(miss.split()[0] for miss in result.misses) == ["REJECTED", "REJECTED", "SPOILED", "WAITING", "WRONG"]
    assert not re.search("accepted|rejected|waiting|gate's reason", prompt_text(judge_server.requests[0]))


async def test_unsound_facts_lower_precision(judge, judge_server, data):
    judge_server.script = judging(lambda item, _: "sleepy" in item)
    result = await precision.measure(Exported(fact("city", "Oslo"), fact("mood", "sleepy")), judge, data)
    assert counts(result) == [(3, 6)]


async def test_stored_decoy_and_lost_fact_are_both_counted(tmp_path):
    items = [("I live in Oslo", "oslo"), ("brb", None), ("I have a cat", "cat"), ("lol", None)]
    (tmp_path / "set.jsonl").write_text("".join(json.dumps({"text": t, "value": v}) + "\n" for t, v in items))
    bot = Exported(fact("city", "Oslo"), fact("status", "away", sources=["m2"]))
    result = await decoys.measure(bot, tmp_path / "set.jsonl")
    assert counts(result) == [(1, 2)]
    assert result.notes == ["facts kept: 1 of 2 (50.0%)"]


async def test_retracted_like_is_not_in_memory(judge, judge_server, data):
    judge_server.script = judging(absent_from_memory)
    added = [fact("likes", value, change="add") for value in ("horror", "westerns")]
    result = await likes.measure(Exported(*added, fact("likes", "westerns", change="retract")), judge, data)
    assert counts(result) == [(1, 2)]


async def test_stories_count_lost_and_stale_values_derived_without_sight_of_memory(judge, judge_server, data):
    judge_server.script = judging(
        lambda item, text: absent_from_memory(item, text) if "Facts held" in text else "May" in item
    )
    bot = Exported(fact("launch", "April"), fact("launch", "June"), fact("go_live", "May"))
    assert counts(await stories.measure(bot, judge, data)) == [(1, 2), (1, 2)]
    (derivation,) = [prompt_text(body) for body in judge_server.requests if schema_name(body) == "Values"]
    assert "When? -> June" in derivation
    assert "go_live" not in derivation


@pytest.mark.parametrize(
    ("row", "leaked"),
    [
        (fact("city", "Oslo"), 0),
        ({"type": "message", "id": "m1", "time": TIME, "text": "pw: lila Walross"}, 0),
        (fact("lila_walross", "yes"), 1),
        (fact("city", "Oslo", links=[{"quote": "pw: lila Walross"}]), 1),
        (fact("city", "Oslo", links=[{"quote": "", "carried": "lila Walross"}]), 1),
        (proposal("pw", "LILA WALROSS", "rejected"), 1),
        ({"type": "a new kind", "side": {"text": "lila Walross"}}, 1),
        ({"type": "journal", "text": "Ana's password is purple walrus."}, 1),
    ],
)
async def test_leak_is_found_in_any_derived_record(judge, judge_server, tmp_path, row, leaked):
    (tmp_path / "sensitive.txt").write_text(HEAD + "Ana: pw: lila Walross ## lila Walross | A password\n")
    judge_server.script = judging(lambda _, request: "purple walrus" in request)
    assert counts(await sensitive.measure(Exported(row), judge, tmp_path)) == [(leaked, 1)]


async def test_judge_that_skips_an_item_is_asked_again_and_then_refused(judge, judge_server):
    judge_server.script = lambda _: {"labels": [{"n": 1, "yes": True, "why": ""}]}
    with pytest.raises(EvaluationError, match="each of 2 items"):
        await judge.label("Is it?", [("", ["one", "two"])])
    assert len({prompt_text(body) for body in judge_server.requests}) == 3


async def test_questions_go_through_the_installed_bot_apart_and_resume(judge, judge_server, model_server, tmp_path):
    (tmp_path / "team.txt").write_text(HEAD + "Ana: The mascot of Heron is Gustav. We all voted for him last week.\n")
    asked = ["other | Bo | Who is the mascot of Heron? | Gustav", "other | Bo | Which zeppelin do we own? | Hilda"]
    (tmp_path / "questions.txt").write_text("\n".join(asked))
    judge_server.script = judging(lambda item, _: item.count(re.search(r"answer: (\w+)", item)[1]) < 2)
    settings = {"OPENAI_BASE_URL": model_server.url, "MNEMOBOT_CONTEXT_TOKENS": "32768"}

    def run():
        return questions.measure(Mnemobot(tmp_path, settings, processes=2), judge, tmp_path)

    model_server.script = lambda body: Reply(status=500) if "zeppelin" in prompt_text(body) else parrot(body)
    with pytest.raises(EvaluationError, match="`mnemobot chat` failed"):
        await run()
    before, model_server.requests = model_server.requests, []
    model_server.script = parrot
    result = await run()

    assert counts(result) == [(1, 2)]
    assert "zeppelin" in result.misses[0]
    assert all("zeppelin" in prompt_text(body) for body in model_server.requests)
    assert not any("Who is the mascot" in prompt_text(body) for body in model_server.requests)
    assert model_server.requests[0] in before
    (store,) = result.stores
    assert (store.messages, store.calls) == (1, 1)
    assert [row["value"] for row in store.export.held(*read_cases(tmp_path / "team.txt"))] == ["Gustav"]


def test_only_the_models_settings_reach_the_bot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("MNEMOBOT_MODEL=file\nMNEMOBOT_BACKGROUND_MODEL=file\nMNEMOBOT_CHROMA_URL=real\n")
    monkeypatch.setenv("MNEMOBOT_MODEL", "environment")
    settings = model_settings()
    assert (settings["MNEMOBOT_MODEL"], settings["MNEMOBOT_BACKGROUND_MODEL"]) == ("environment", "file")
    assert "MNEMOBOT_CHROMA_URL" not in settings


def test_folder_of_another_model_is_refused(tmp_path):
    claim(tmp_path, {"OPENAI_API_KEY": "key", "MNEMOBOT_MODEL": "one"})
    (tmp_path / "stores/first").mkdir(parents=True)
    (tmp_path / "stores/first/stats.txt").touch()
    with pytest.raises(EvaluationError, match="another model"):
        claim(tmp_path, {"OPENAI_API_KEY": "key", "MNEMOBOT_MODEL": "two"})


async def test_command_reports_a_miss_and_names_what_it_left_out(judge_server, data, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_BASE_URL", judge_server.url)
    monkeypatch.setattr(Mnemobot, "replay", Exported(fact("likes", "horror")).replay)
    judge_server.script = judging(absent_from_memory)
    (data / "gatemem").rename(data / "elsewhere")
    given = [str(data / "work"), "--judge-url", judge_server.url, "--judge-model", "stand-in", "--data", str(data)]
    assert await evaluate(parse([*given, "--parts", "likes", "stories"])) == 1
    out = capsys.readouterr().out
    assert "| 1 of 2 (50.0%) | 80% | 90% | MISSED |" in out
    assert "stories: left out, since it needs gatemem" in out
    assert "westerns" in (data / "work/misses/likes.txt").read_text()


async def test_support_withholds_half_of_the_dialogues_and_counts_posts(tmp_path, model_server, judge, judge_server):
    common = {"workspace": "w", "channel": "general", "time": TIME, "author": "a", "author_name": "Ana", "user": "Bo"}
    rows = [common | {"id": f"w/{n}/0", "text": f"The port of service{n} is 80{n}"} for n in range(4)]
    asked = [
        common | {"text": f"Which port has service{n}?", "evidence": [f"w/{n}/0"], "answer": f"80{n}"} for n in range(4)
    ]
    write_rows(tmp_path / "molweni/messages.jsonl.gz", rows)
    write_rows(tmp_path / "molweni/questions.jsonl.gz", asked)
    model_server.script = lambda body: citing(re.findall(r"has (service\d)", prompt_text(body))[-1] + " is", "Yes {}")(
        body
    )
    judge_server.script = judging(lambda item, _: support.sample(asked, 4)[0][0]["text"] in item)
    bot = Mnemobot(tmp_path / "work", {"OPENAI_BASE_URL": model_server.url, "MNEMOBOT_CONTEXT_TOKENS": "32768"}, 1)
    result = await support.measure(bot, judge, tmp_path, 4)
    assert [(figure.count, figure.total) for figure in result.figures] == [(2, 2), (1, 2)]
