"""Words for past days, put into English for the one grammar in `times`. The words are dateparser's, mostly CLDR's."""

import re
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from itertools import accumulate
from typing import Any, NamedTuple

from memory.text.languages.frequencies import segmented
from memory.text.languages.grammar import Language
from memory.text.terms import UNSPACED, folded
from memory.text.times.words import MONTHS, WEEKDAYS

_RELATIVE = {
    "2 day ago": "day before yesterday",
    "1 day ago": "yesterday",
    "0 day ago": "today",
    "2 week ago": "2 weeks ago",
    **{
        f"{n} {unit} ago": f"{way} {unit}"
        for unit in ("week", "month", "year")
        for n, way in enumerate(("this", "last"))
    },
    **{f"in 1 {unit}": f"next {unit}" for unit in ("week", "month", "year")},
}
_NUMBER_IN_DATA = re.compile(r"\(\\d[^)]*\)")
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY_FIRST = re.compile(rf"(?<![\d/.-])(?P<day>\d\d?)[/.-](?P<month>\d\d?)[/.-]{_YEAR}(?!\d)")
_RUN = re.compile(f"[{UNSPACED}]+")
# Words that qualify each other, as in "Friday of last week", have at most so many characters between them.
_GAP = 7


class _Found(NamedTuple):
    english: str
    start: int
    end: int


class _Form(NamedTuple):
    """A pattern, and its meaning with a place for each of the pattern's groups."""

    pattern: re.Pattern[str]
    english: str


def in_english(text: str, language: Language) -> tuple[str, str] | None:
    """Return the most exact days that a text names, in English words, and the text without them."""
    if not language.unspaced and (date := _DAY_FIRST.search(text)):
        return "{year}-{month}-{day}".format_map(date.groupdict()), _without(text, *date.span())
    month, weekday, relative, ago, year = (_first(forms, text, language) for forms in _forms(language))
    named = month or ago or weekday
    if named and relative and max(named.start, relative.start) - min(named.end, relative.end) <= _GAP:
        start, end = min(named.start, relative.start), max(named.end, relative.end)
        if named is weekday and relative.english.endswith(" week"):
            return f"{named.english} {relative.english}", _without(text, start, end)
        if named is month and relative.english.endswith(" year"):
            return f"{named.english} {{{relative.english}}}", _without(text, start, end)
    best = month or ago or relative or weekday or year
    return (best.english, _without(text, best.start, best.end)) if best else None


def with_year(english: str, this_year: int) -> str:
    """Fill in the year of a date such as "March last year"."""
    return english.format_map({"last year": this_year - 1, "this year": this_year, "next year": this_year + 1})


def _without(text: str, start: int, end: int) -> str:
    return f"{text[:start]} {text[end:]}"


def _first(forms: Iterable[_Form], text: str, language: Language) -> _Found | None:
    """Return the longest match of any of some forms."""
    matches = [(found, form) for form in forms for found in form.pattern.finditer(text) if _whole(found, language)]
    if not matches:
        return None
    found, form = max(matches, key=lambda pair: len(pair[0][0]))
    parts = found.groupdict("")
    if (count := parts.get("count")) and not count.isdigit():
        numbers = enumerate(language.numbers.split(), 1)
        parts["count"] = next(str(number) for number, words in numbers if re.fullmatch(words, count, re.IGNORECASE))
    return _Found(" ".join(form.english.format_map(parts).split()), *found.span())


def _whole(found: re.Match[str], language: Language) -> bool:
    """Refuse characters that only end one word and begin the next: 目前天气 has no 前天."""
    for run in _RUN.finditer(found.string) if language.unspaced else ():
        if run.start() < found.start() and found.end() < run.end():
            edges = accumulate(map(len, segmented(run[0], language.code)), initial=run.start())
            return not {*edges}.isdisjoint(found.span())
    return True


@cache
def _forms(language: Language) -> tuple[list[_Form], ...]:
    """Return the forms of months and their days, of weekdays, of "last week", of "3 days ago", and of years."""
    data: dict[str, Any] = import_module(f"dateparser.data.date_translation_data.{language.code}").info
    # A Korean word takes particles after it, but starts after a space.
    before, after = {"ko": (r"\b", ""), "zh": (r"(?<![\d十])", ""), "ja": (r"(?<![\d十])", "")}.get(
        language.code, (r"\b", r"\b")
    )

    def form(pattern: str, english: str) -> _Form:
        return _Form(re.compile(f"{before}(?:{pattern}){after}", re.IGNORECASE), english)

    count = rf"(?P<count>\d{{1,3}}|{language.numbers.replace(' ', '|')}) ?"
    ago = [
        form(count.join(map(_spelt, _NUMBER_IN_DATA.split(words))), f"{{count}} {unit}s ago")
        for unit in ("day", "week", "month", "year")
        for words in data["relative-type-regex"][rf"\1 {unit} ago"]
    ]
    relative = [
        form("|".join(_phrase(words, language) for words in data["relative-type"][key]), english)
        for key, english in _RELATIVE.items()
        if key in data["relative-type"]
    ]
    months = [form(*each) for month in MONTHS for each in _month(month, data[month], language)]
    weekdays = [form(_weekday(data[day], language), f"on {day}") for day in WEEKDAYS]
    year = rf"{_YEAR} ?[年년]" if language.unspaced else rf"(?:{language.during}) {_YEAR}"
    return months, weekdays, relative, ago, [form(year, "in {year}")]


def _spelt(words: str) -> str:
    """Match some words with or without their accents, and with either apostrophe."""
    special = {" ": " ?", "'": "['’]", "-": "[- ]", "か": "[かヶカヵ]"}
    return "".join(
        special.get(letter) or (f"[{letter}{bare}]" if (bare := folded(letter)) != letter else re.escape(letter))
        for letter in words.lower()
    )


def _phrase(words: str, language: Language) -> str:
    """Match a phrase in any case of its words, and after any article: "del mes pasado", "in der letzten Woche"."""
    if language.unspaced:
        return " ?".join(map(_spelt, words))
    parts = re.split("[ ']", words)
    if len(parts) == 1 or not language.declines_names:
        return _spelt(re.sub(r"^\w\w?[ '](?=\w+ )", "", words))
    return " ".join(rf"{_spelt(part[:-1])}\w{{0,2}}" if part[4:] else _spelt(part) for part in parts)


def _month(month: str, names: list[str], language: Language) -> list[tuple[str, str]]:
    """A month needs a day, a year or a preposition, since Julio, Abril and August are also people."""
    if language.unspaced:
        name = "|".join(f"{each[:-1]} ?{each[-1]}" for each in names)
        start = rf"(?:{_YEAR} ?[年년] ?)?(?:{name})"
        return [
            (rf"{start} ?(?P<day>\d\d?) ?[日号號일]", f"{{day}} {month} {{year}}"),
            (rf"{start}份?", f"in {month} {{year}}"),
        ]
    longest = max(map(len, names))
    full = [each for each in names if len(each) >= longest - 1 and each.islower()] or names
    # The data lacks the Russian case that follows "in".
    cases = [f"{each[:-1]}е" for each in full] if language.code == "ru" else []
    name, year = "|".join(map(_spelt, (*full, *cases))), rf",? (?:del? )?{_YEAR}"
    unlike_name = "" if language.code == "de" else r"(?-i:(?![A-ZА-Я][a-zа-я]))"
    return [
        (rf"(?P<day>\d\d?)(?:\.|º|er|-?го)? (?:de )?(?:{name})(?:{year})?", f"{{day}} {month} {{year}}"),
        (rf"(?:{name}){year}", f"{month} {{year}}"),
        (rf"(?:(?:{language.during}) ?{unlike_name}|(?:en|em) )(?:{name})", f"in {month}"),
    ]


def _weekday(names: list[str], language: Language) -> str:
    """Leave out short forms, which are other words too: "mar", "so", "segunda", 月."""
    if language.unspaced:
        return "|".join(each.replace("曜日", "曜日?") for each in names if each.isalpha() and len(each) > 1)
    longest = max(map(len, names))
    name = "|".join(_spelt(each) for each in names if len(each) == longest)
    if language.code == "ru":
        return rf"(?:{language.during}) (?:{name})"
    return name if language.code == "de" else rf"(?-i:(?<!\w )|(?![A-Z]))(?:{name})"
