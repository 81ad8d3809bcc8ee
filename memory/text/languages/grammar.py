"""The few closed classes of words that no library lists: pronouns, question words and small numbers."""

import re
from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True)
class Language:
    """Each class of words is a pattern in lower case. It applies only to text that is known to be in the language."""

    code: str
    # In English, as Snowball spells it.
    name: str
    # "I" and "my", but not the "me" of "tell me".
    first_person: str
    when: str
    how_many: str
    # "Who", "where" and "which".
    which: str
    why: str
    # "What" and "how", which greetings use too.
    what: str
    # From one to ten, with spaces between.
    numbers: str
    # What stands before a month, and marks it as one.
    during: str = ""
    # Where "I" is left out: the endings that show it in a verb, each with the infinitive's.
    own_endings: tuple[tuple[str, str], ...] = ()
    # Whether a name changes its ending with its place in the sentence.
    declines_names: bool = False
    # What a participle puts before its stem.
    participle: str = ""

    @property
    def unspaced(self) -> bool:
        """Whether words, or words and their particles, run together."""
        return self.code in ("zh", "ja", "ko")

    def pattern(self, words: str) -> re.Pattern[str]:
        """Compile a class of words, to match whole ones where spaces show that."""
        return _compiled(words if self.unspaced else rf"\b(?:{words})\b")


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_ALL = (
    Language(
        "es",
        "spanish",
        first_person="yo|mis?|mí|m[ií][oa]s?|conmigo|soy|estoy|tengo|voy|he|fui|hice|dije|tuve|estuve|puse",
        when="cuándo|(?<![^¿])cuando",
        how_many="cu[aá]nt[oa]s?",
        which="qui[eé]n(?:es)?|a?d[oó]nde|cu[aá]l(?:es)?",
        why="por qu[eé]",
        what="qué|cómo",
        numbers="una? dos tres cuatro cinco seis siete ocho nueve diez",
        during="en|de|desde|durante",
        own_endings=(("qué", "car"), ("gué", "gar"), ("cé", "zar"), ("é", "ar"), ("í", "er"), ("í", "ir")),
    ),
    Language(
        "pt",
        "portuguese",
        first_person="eu|meus?|minhas?|comigo|sou|estou|tenho|vou|fui|fiz|tive|estive",
        when="quando",
        how_many="quant[oa]s?",
        which="quem|a?onde|qual|quais|cadê",
        why="por qu[eê]",
        what="o qu[eê]",
        numbers="uma? dois|duas tr[eê]s quatro cinco seis sete oito nove dez",
        during="em|de|desde|durante",
        own_endings=(("quei", "car"), ("guei", "gar"), ("ei", "ar")),
    ),
    Language(
        "fr",
        "french",
        first_person="je|j(?=['’])|mon|ma|mes|mien(?:ne)?s?",
        when="quand",
        how_many="combien",
        which="qui|où|quel(?:le)?s?|lequel|laquelle",
        why="pourquoi",
        what="quoi|comment",
        numbers="une? deux trois quatre cinq six sept huit neuf dix",
        during="en|de|d['’]|depuis|début|fin",
    ),
    Language(
        "de",
        "german",
        first_person="ich|mein(?:e[mnrs]?|s)?",
        when="wann|wie lange",
        how_many="wie ?viele?|wie oft|wie alt",
        which="we[rmn]|wessen|wo(?:hin|her)?|welche[mnrs]?",
        why="warum|wieso|weshalb",
        what="was|wie|wo(?:r?(?:an|auf|über|um)|für|gegen|mit|von|vor|zu)",
        numbers="eine[mr] zwei drei vier fünf sechs sieben acht neun zehn",
        during="im|vom|seit|anfang|mitte|ende",
        declines_names=True,
        participle="ge",
    ),
    Language(
        "ru",
        "russian",
        first_person="я|меня|мной|мо(?:й|я|ё|е|и|ю|ей|его|ему|[её]м|их|ими?)",
        when="когда",
        how_many="сколько",
        which="кто|кого|кому|кем|где|куда|откуда|чей|чья|как(?:ой|ая|ое|ие|ого|ую|ом|их|им)",
        why="почему|зачем",
        what="что|чего|ч[её]м|как",
        numbers="один|одну два|две три четыре пять шесть семь восемь девять десять",
        during="в|во|с|со|за|начале|конце",
        declines_names=True,
    ),
    Language(
        "zh",
        "chinese",
        first_person="(?<![诉訴帮幫给給醒自])我(?![们們国國])",
        when="什[么麼]时候|什[么麼]時候|[何几幾][时時]|哪一?天|多久",
        how_many="多少|[几幾](?![乎])",
        which="[谁誰]|哪[里裡儿兒个個些位]?",
        why="[为為]什[么麼]|[为為]何",
        what="什[么麼]|怎[么麼][样樣]?|如何|啥",
        numbers="一 二|[两兩] 三 四 五 六 七 八 九 十",
    ),
    Language(
        "ja",
        "japanese",
        first_person="(?:私|僕|俺|わたし|あたし|ぼく)(?![達立鉄服有物用的語生ら]|たち|に教え)",
        when="いつ(?![もか])|何[時日月年曜]",
        how_many="いくら|いくつ|何[人個回歳]|どの[くぐ]らい",
        which="誰|だれ|どこ|どれ|どちら|どの",
        why="なぜ|どうして|なんで",
        what="何|なに|どんな|どう(?![もぞ])(?:やって)?",
        numbers="一 二 三 四 五 六 七 八 九 十",
    ),
    Language(
        "ko",
        "korean",
        first_person=r"\b(?:나|난|내|제|내가|제가|[나저](?:는|도|의|를|랑))\b",
        when=r"\b언제(?!나)\w*",
        how_many=r"\b(?:얼마\w*|몇)",
        which=r"\b(?:누[구가]|어디|어느)\w*",
        why=r"\b왜\b",
        what=r"\b(?:뭐|뭘|무엇|무슨|어떤|어떻|어때)\w*",
        numbers="한|일 두|이 세|삼 네|사 다섯|오 여섯|육 일곱|칠 여덟|팔 아홉|구 열|십",
    ),
)
LANGUAGES = {language.code: language for language in _ALL}
