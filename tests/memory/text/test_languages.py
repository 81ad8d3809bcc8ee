"""Telling a question's language, and reading its "I", dates and words."""

import subprocess
import sys
from datetime import datetime

import pytest

from memory.recall.other_languages import period_of
from memory.text.languages.detection import foreign_share, language_of
from memory.text.languages.grammar import LANGUAGES
from memory.text.languages.keywords import keywords, spaced, speaks_of_self
from tests.memory.history import CHATTER, NOW


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("donde deje mi paraguas", "es"),
        ("onde deixei o guarda-chuva", "pt"),
        ("où est mon parapluie", "fr"),
        ("was war hier los", "de"),
        ("где мой зонт для Kubernetes", "ru"),
        ("Kubernetes怎么升级", "zh"),
        ("傘はどこ", "ja"),
        ("우산 어디", "ko"),
        ("dove ho lasciato il mio ombrello", None),
        ("EU launch date", None),
        ("Mon standup notes", None),
        ("MA thesis deadline", None),
        ("yo, Los Angeles trip?", None),
        ("Carlos Garcia", None),
        ("who is 田中太郎?", None),
        ('translate "je ne sais pas où est mon chat"', None),
        ("", None),
    ],
)
def test_a_text_is_english_unless_it_is_clearly_not(text, code):
    assert language_of(text) is LANGUAGES.get(code)


def test_an_english_question_loads_no_other_language():
    code = (
        "import sys, memory.recall.people as people; people.language_of('Where did I park?');"
        "sys.exit('wordfreq' in sys.modules or 'dateparser' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("code", "own", "other"),
    [
        ("es", "¿dónde aparqué?", "¿me dices qué café toma José aquí?"),
        ("pt", "onde estacionei?", "qual é a lei do vôlei?"),
        ("fr", "où j'ai garé la voiture ?", "dis-moi ce qu'il a eu"),
        ("de", "wo steht mein Auto?", "sag mir, was gemeint ist"),
        ("ru", "где моя машина?", "скажи мне, где машина"),
        ("zh", "我的车在哪", "告诉我我们的车在哪"),
        ("ja", "私の車はどこ", "私たちの私立学校はどこ"),
        ("ko", "내 차 어디야", "내일 제주도 가나"),
    ],
)
def test_i_is_told_from_what_looks_like_it(code, own, other):
    assert speaks_of_self(own, LANGUAGES[code])
    assert not speaks_of_self(other, LANGUAGES[code])


@pytest.mark.parametrize(
    ("code", "text", "first"),
    [
        ("es", "qué pasó el miercoles de la semana pasada", "2024-06-05"),
        ("es", "qué pasó en marzo del año pasado", "2023-03-01"),
        ("es", "qué pasó el 3/4/2024", "2024-04-03"),
        ("es", "el perro de Julio", None),
        ("es", "qué pasó el 31 de febrero", None),
        ("pt", "o que houve em 2 de maio de 2022", "2022-05-02"),
        ("pt", "a segunda vez do Marco", None),
        ("fr", "et avant-hier ?", "2024-06-12"),
        ("fr", "le 1er août", "2023-08-01"),
        ("de", "was war in der letzten Woche", "2024-06-03"),
        ("de", "was ist hier mit August", None),
        ("ru", "что было в мае", "2024-05-01"),
        ("ru", "что было в среду", "2024-06-12"),
        ("ru", "какая среда у Марта", None),
        ("zh", "上周三发生了什么", "2024-06-05"),
        ("zh", "2023年11月5号的事", "2023-11-05"),
        ("zh", "目前天气如何", None),
        ("ja", "先週の水曜に何があった", "2024-06-05"),
        ("ja", "十一月の話", "2023-11-01"),
        ("ko", "작년 3월에 뭐 했지", "2023-03-01"),
    ],
)
def test_dates_are_read_and_words_that_look_like_them_are_not(code, text, first):
    period, _ = period_of(spaced(text), NOW, LANGUAGES[code])
    assert (period and f"{datetime.fromtimestamp(period.start, NOW.tzinfo).date()}") == first


@pytest.mark.parametrize(
    ("code", "text", "word", "grammar"),
    [
        ("zh", "我的护照在哪里", "护照", "的护"),
        ("ja", "旅券はどこですか", "旅券", "です"),
        ("ko", "여권을 어디에", "여권", "권을"),
    ],
)
def test_words_are_cut_from_the_grammar_around_them(code, text, word, grammar):
    found = keywords(text, LANGUAGES[code])
    assert found[word] == max(found.values())
    assert grammar not in found


def test_the_share_of_other_languages_counts_those_that_are_not_read_too():
    assert foreign_share(CHATTER * 2) == 0
    assert foreign_share([*CHATTER, *["gdzie jest mój parasol", "el tren llegó tarde otra vez"] * 5]) == 0.5
