"""Recall in other languages, with the embedder that reads only English."""

import pytest

from benchmarks.recall_languages import load
from memory import Place, Visibility


def talk(history, code):
    for number, text in enumerate(load(code)["messages"][:36]):
        history.say(("Uma", "Vic", "Wes")[number % 3], text, days=90 - number // 6)


@pytest.mark.parametrize(
    ("code", "one", "two", "question"),
    [
        ("es", "Aparqué el coche en el sótano", "Aparqué el coche en la plaza", "¿Dónde aparqué el coche?"),
        ("de", "Mein Auto steht im Keller", "Mein Auto steht am Markt", "Wo steht mein Auto?"),
        ("zh", "我的车停在地下室", "我的车停在广场", "我的车停在哪里？"),
        ("ko", "제 차는 지하에 주차했어요", "제 차는 광장에 주차했어요", "내가 어디에 주차했지?"),
    ],
)
async def test_i_means_whoever_asks(history, code, one, two, question):
    talk(history, code)
    history.say("Ana", one, days=20)
    history.say("Bo", two, days=10)
    assert await history.best(question, user="ana") == one
    assert await history.best(question, user="bo") == two


async def test_other_forms_of_a_word_and_of_a_name_are_found(history):
    talk(history, "ru")
    history.say("Анна", "Поставила новые теплицы", days=20)
    history.say("Олег", "Снёс старую теплицу", days=10)
    assert await history.best("Что с теплицей у Анны?") == "Поставила новые теплицы"
    assert await history.best("Что с теплицей у Олега?") == "Снёс старую теплицу"


async def test_other_forms_of_a_word_stay_within_the_audience(history):
    talk(history, "ru")
    history.say("Анна", "Поставила новые теплицы", place=Place("guild", "staff", visibility=Visibility.PRIVATE))
    assert "теплицы" not in await history.context("Где стоит теплица?")


@pytest.mark.parametrize(
    ("code", "idle", "meant", "answer"),
    [("es", "¡Buenas noches!", "el alquiler", "aumentado"), ("ja", "どうもありがとう", "家賃", "高くなった")],
)
async def test_small_talk_recalls_nothing_but_a_bare_subject_does(history, code, idle, meant, answer):
    talk(history, code)
    assert await history.context(idle) == ""
    assert await history.search(idle)
    assert answer in await history.context(meant)


async def test_texts_are_not_recalled_merely_for_sharing_a_language(history):
    talk(history, "ru")
    assert await history.context("Где проходит фестиваль воздушных змеев?") == ""
