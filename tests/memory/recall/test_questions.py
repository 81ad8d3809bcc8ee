"""Questions as people really put them."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from memory.records.entries import Role
from tests.memory.history import NOW


@pytest.fixture
def pets(history):
    history.say("Ana Silva", "I adopted a dog called Rex", author="ana", days=40)
    history.say("Benedict", "I adopted a dog called Fido", author="ben", days=30)
    history.say("李雷", "I adopted a dog called Bao", author="li", days=20)
    history.say("a.b", "I adopted a dog called Dot", author="ab", days=10)
    return history


async def asked_about(history, text):
    """Those whose messages gain by who wrote them."""
    return {hit.entry.author for hit in (await history.recall(text)).hits if hit.signals["who"] > 0}


@pytest.mark.parametrize(("user", "dog"), [("ana", "Rex"), ("ben", "Fido")])
async def test_i_means_the_asker(pets, user, dog):
    assert dog in await pets.best("What is my dog called?", user=user)


async def test_we_means_everyone_and_not_just_the_asker(history):
    history.say("Ana", "my cache at home is a mess of old cables", days=9)
    history.say("Bo", "we decided to use Redis for the cache", days=5)
    assert "Redis" in await history.best("What did we decide to use for the cache?", user="ana")


@pytest.mark.parametrize(
    ("name", "dog"),
    [
        ("Ana", "Rex"),
        ("ana", "Rex"),
        ("Silva", "Rex"),
        ("@Benedict", "Fido"),
        ("Ben", "Fido"),
        ("Benedcit", "Fido"),
        ("李雷", "Bao"),
        ("a.b", "Dot"),
    ],
)
async def test_a_person_is_known_by_any_part_or_slip_of_their_name(pets, name, dog):
    assert dog in await pets.best(f"What is {name}'s dog called?")


async def test_a_mention_settles_which_namesake_is_meant(history):
    history.say("Sam", "my dog is called Rex", author="1", days=9)
    history.say("Sam", "my dog is called Fido", author="2", days=5)
    assert "Rex" in await history.best("What is @Sam's dog called?", mentions=("1",))
    assert "Fido" in await history.best("What is @Sam's dog called?", mentions=("2",))


async def test_a_nickname_is_learned_from_an_introduction(pets):
    pets.say("Benedict", "everyone can call me Moose", author="ben", days=50)
    assert "Fido" in await pets.best("What is Moose's dog called?")


async def test_a_nickname_is_learned_from_who_answers_to_it(pets):
    for days in (50, 45):
        pets.say("Uma", "Hey Sparky, are you there?", days=days)
        pets.say("Ana Silva", "yes, here", author="ana", days=days)
    assert "Rex" in await pets.best("What is Sparky's dog called?")


@pytest.mark.parametrize(
    "text",
    [
        "what are the dogs of moose and ana called?",
        "what small friendly dog did moose adopt?",
        "is ana's dog moose's dog?",
    ],
)
async def test_a_nickname_without_a_capital_is_read_as_with_one(pets, text):
    pets.say("Benedict", "everyone can call me Moose", author="ben", days=50)
    assert await pets.context(text) == await pets.context(text.replace("moose", "Moose"))
    assert "ben" in await asked_about(pets, text)


@pytest.mark.parametrize(("name", "meant"), [("kilnmn42", True), ("klinman42", True), ("kilnman43", False)])
async def test_a_slip_in_a_handle_names_its_bearer_unless_it_is_in_the_digits(pets, name, meant):
    pets.say("kilnman42", "I adopted a dog called Ash", days=50)
    assert ("kilnman42" in await asked_about(pets, f"what is {name}'s dog called?")) == meant


@pytest.mark.parametrize(("typo", "word"), [("mther", "mother"), ("famiyl", "family"), ("hiikng", "hiking")])
async def test_a_slip_in_the_start_or_the_ending_of_a_word_finds_it(history, typo, word):
    history.say("Ana", f"The blue folder on the top shelf has the {word} photos and last year's tax papers")
    assert "blue folder" in await history.context(f"{typo}?")


async def test_a_letter_missing_from_a_month_still_names_the_period(history):
    for bread, days in (("rye", 150), ("corn", 120), ("soda", 40)):
        history.say("Ana", f"I baked {bread} bread", days=days)
    assert "corn" in await history.best("what did ana bake in febuary?")


async def test_an_old_name_still_finds_its_bearer(pets):
    pets.say("Nightjar", "new name, same me", author="ana", days=1)
    assert "Nightjar: I adopted a dog called Rex" in await pets.context("What is Ana's dog called?")


@pytest.mark.parametrize("typo", ["kuberentes", "kubernets", "kuberneetes"])
async def test_a_typo_finds_the_word(history, typo):
    history.say("Ana", "We moved the billing service, the docs and the wiki onto Kubernetes")
    hit = (await history.recall(f"what about {typo}?")).hits[0]
    assert "Kubernetes" in hit.entry.text
    assert hit.signals["words"] > 1


async def test_last_tuesday_is_read_in_the_askers_time_zone(history):
    history.say("Ana", "I baked rye bread", at=datetime(2024, 6, 10, 16, tzinfo=UTC))
    history.say("Ana", "I baked corn bread", at=datetime(2024, 6, 12, 3, tzinfo=UTC))
    history.say("Ana", "I baked soda bread", days=40)
    for zone, bread in (("Asia/Tokyo", "rye"), ("America/Los_Angeles", "corn")):
        assert bread in await history.best("What did Ana bake last Tuesday?", time=NOW.astimezone(ZoneInfo(zone)))


async def test_a_period_alone_recalls_what_was_said_then(history):
    history.say("Ana", "the kiln cracked", days=1)
    context = await history.context("What happened yesterday?")
    assert "the kiln cracked" in context
    assert "noodle" not in context


@pytest.mark.parametrize(
    ("earlier", "follow_up", "answer"),
    [
        ("Who has a kiln?", "how much did it cost?", "900"),
        ("Who has a bicycle?", "how much did it cost?", "400"),
        ("What is Ana's dog called?", "and Benedict's?", "Fido"),
    ],
)
async def test_a_follow_up_leans_on_the_turn_before(pets, earlier, follow_up, answer):
    pets.say("Uma", "the kiln cost 900 euros", days=12)
    pets.say("Vic", "the bicycle cost 400 euros", days=14)
    pets.say("Benedict", "I am off to Lisbon", author="ben", days=3)
    turn = await pets.entry(pets.say("Asker", earlier, days=0))
    assert answer in await pets.best(follow_up, previous=(turn,), present=frozenset({turn.id}))


async def test_a_new_question_does_not_lean_on_the_turn_before(pets):
    pets.say("Uma", "the kiln cost 900 euros", days=12)
    turn = await pets.entry(pets.say("Asker", "Who has a kiln?", days=0))
    assert "kiln" not in await pets.context("Who adopted a dog?", previous=(turn,))


@pytest.mark.parametrize("code", ["E0502", "OPS-1243", "0x80070005", "v2.13.1", "ERR_CONN_RESET", "9f3c2ab"])
async def test_an_exact_code_beats_its_near_misses(history, code):
    codes = "E0502 E0520 E0503 OPS-1243 OPS-1234 DEV-1243 0x80070005 0x80070057 v2.13.1 v2.1.13 ERR_CONN_RESET"
    for days, seen in enumerate([*codes.split(), "ERR_RESET_CONN", "9f3c2ab", "9f3c2ba"], 1):
        history.say("Ana", f"I hit {seen} on the staging box", days=days)
    assert code in await history.best(f"has anyone seen {code}?")


async def test_a_quoted_phrase_counts_most_where_it_stands_exactly(history):
    history.say("Ana", "my motto, after all these years, is still to move fast and fix things", days=9)
    history.say("Bo", "fix things fast and move", days=5)
    assert "motto" in await history.best('who said "move fast and fix things"?')


@pytest.mark.parametrize(
    "text",
    [
        'kiln" OR "',
        "kiln AND NOT (",
        "NEAR(kiln, 2)",
        "terms:kiln*",
        "^kiln -",
        "kiln'; DROP TABLE records;--",
        "kiln\0\ud800",
    ],
)
async def test_operators_are_plain_text(history, text):
    history.say("Ana", "The kiln is in the shed")
    assert "shed" in await history.best(text)


@pytest.mark.parametrize(
    "text",
    ["", " ", "?", '"', "what?", "on 31 February 2024", "999 years ago", pytest.param("kiln " * 50_000, id="huge")],
)
async def test_any_text_is_a_question(history, text):
    assert len(await history.context(text, max_chars=300)) <= 300


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("数据库密码在哪里？", "保险箱"),
        ("会議はいつですか", "金曜日"),
        ("แมวชื่ออะไร", "มะลิ"),
        ("고양이 이름이 뭐야?", "나비"),
    ],
)
async def test_languages_without_spaces_are_searched(history, question, answer):
    said = [
        "我把数据库密码放在保险箱里了",
        "今天天气很好",
        "次の会議は金曜日です",
        "寿司が好きです",
        "แมวของฉันชื่อมะลิ",
        "วันนี้ฝนตก",
        "우리 고양이는 나비야",
    ]
    for days, text in enumerate(said, 1):
        history.say("Ana", text, days=days)
    assert answer in await history.best(question)


async def test_an_answer_comes_with_the_question_before_it(history):
    history.say("Ana", "Which glaze do you use on stoneware?", days=5)
    history.say("Bo", "Tenmoku, always", days=5)
    assert "Tenmoku" in await history.context("Which glaze for stoneware?")


async def test_a_reply_is_found_through_what_it_replies_to(history):
    asked = history.say("Ana", "Which glaze do you use on stoneware?", days=5)
    history.chatter(days=5)
    history.say("Bo", "Tenmoku, always", days=4, reply_to=asked.id)
    assert "Tenmoku" in await history.context("Which glaze for stoneware?", max_chars=200)


@pytest.mark.parametrize("answer", ["Ana: Tenmoku, always", "@Ana Tenmoku, always"])
async def test_in_a_crowd_an_answer_is_found_through_whom_it_addresses(history, answer):
    history.say("Ana", "Which glaze do you use on stoneware?", days=5)
    history.chatter(days=5)
    history.say("Bo", answer, days=5)
    assert "Tenmoku" in await history.context("Which glaze for stoneware?", max_chars=200)


async def test_the_bots_words_come_first_only_when_they_are_asked_for(history):
    history.say("Ana", "I am reading a book on glazes", days=9)
    history.say("Mnemo", "A good book on glazes is The Potter's Palette", role=Role.ASSISTANT, days=5)
    assert "reading" in await history.best("Which book on glazes?")
    assert "Palette" in await history.best("Which book on glazes did you recommend?")


async def test_of_two_like_statements_the_newer_comes_first(history):
    history.say("Ana", "The wifi password is on the fridge", days=300)
    history.say("Ana", "The wifi password is on the door", days=2)
    assert "door" in await history.best("Where is the wifi password now?")
