"""What of a reworded value can be checked: its names, numbers, addresses and codes."""

import re
import unicodedata
from datetime import datetime
from functools import cached_property

from rapidfuzz import fuzz, process

from memory.text.terms import folded, terms
from memory.text.times.words import COUNTS, MONTH, MONTHS, WEEKDAYS

# Of 100. Other languages spell and inflect names their own way: "Londres", "w Krakowie", "München".
NAME_SIMILARITY = 60
_MIN_INFLECTED_CHARS = 4
# "In three years" and "since last spring" give a year that no message has.
_YEARS_AWAY = 10

_TOKEN = re.compile(r"[!-~]{4,}")
_AROUND_TOKEN = "\"'`()[]{}<>.,;:!?*"
_ADDRESS = re.compile(r"://|\w@\w|[a-z]{2}\.[a-z]{2}|\w_\w|\d\.\d{1,3}\.\d|^~?/\w|[a-z]{2}\d|\d[a-z]{1,8}\d")
_DATE = re.compile(
    r"(?<![\w./-])(?:(?:19|20)\d\d-(?:0\d|1[0-2])(?:-[0-3]\d)?|[0-3]?\d[./][0-3]?\d[./](?:19|20)\d\d)(?!\d)", re.ASCII
)
_NAMED_MONTH = re.compile(rf"\b{MONTH}")
_NUMBER = re.compile(r"\d+")
_GROUPED = re.compile(r"(?<=\d)[,.' \u202f](?=\d{3}(?!\d))")
_SCALED = re.compile(r"(?<![\d.])(\d{1,9}(?:\.\d{1,3})?) ?([km万千])(?![a-z])")
_SCALES = {"k": 10**3, "千": 10**3, "万": 10**4, "m": 10**6}
_CLOCK = re.compile(r"(?<!\d)(\d\d?):00(?!\d)|(?<!\d)(\d\d?)(?=:\d\d(?!\d))")
_TIME = re.compile(r"(?<!\d)(\d\d?):(\d\d)(?!\d)")
_YEAR = re.compile(r"\d{4}")
_WORD = re.compile(r"[^\W\d_]+")
_OPENING = re.compile(r"(?:^|[.!?:;\n])[^\w.!?:;\n]*([^\W\d_]+) (?=([^\W\d_]))")
_CALENDAR = frozenset({*MONTHS, *WEEKDAYS, *(name[:3] for name in (*MONTHS, *WEEKDAYS)), "utc", "am", "pm"})
_LAST_LATIN = "\u024f"
_LAST_ACCENT = "\u036f"


class Source:
    """A text that a value may have come from."""

    def __init__(self, text: str) -> None:
        self._text = folded(text)

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self._text))

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(_WORD.findall(self._text))

    @cached_property
    def _numbers(self) -> frozenset[str]:
        spelt = (COUNTS[word] for word in self._words if word in COUNTS)
        scaled = (float(number) * _SCALES[unit] for number, unit in _SCALED.findall(self._text))
        written = _numbers(self._text) | _numbers(_GROUPED.sub("", self._text))
        return frozenset({*written, *(f"{number:.0f}" for number in (*spelt, *scaled))})

    def has(self, item: str) -> bool:
        """Tell whether one of a value's `checkable` items stands here."""
        if item.isdecimal():
            return item in self._numbers
        if item.endswith(":"):
            return any(str(hour) in self._numbers for hour in {int(item[:-1]), (int(item[:-1]) - 1) % 12 + 1})
        if not item.isalpha():
            return item in self._text
        if item in self._words or len(item) < _MIN_INFLECTED_CHARS:
            return item in self._words or item in self.terms
        alike = (word for word in self._words if word[0] == item[0] and len(word) >= _MIN_INFLECTED_CHARS)
        return item in self._text or bool(
            process.extractOne(item, alike, scorer=fuzz.ratio, score_cutoff=NAME_SIMILARITY)
        )


def checkable(value: str, said: datetime, carrier: str) -> set[str]:
    """List a value's names, numbers, hours, addresses and codes, but for the dates that can follow from `said`.

    `carrier` is the words that gave the value. A name that was put into another script cannot be compared with them.
    """
    near = {str(year) for year in range(said.year - _YEARS_AWAY, said.year + _YEARS_AWAY + 1)}
    far = {year for day in _DATE.findall(value) for year in _YEAR.findall(day)} - near
    value = _DATE.sub(" ", "".join(char for char in value if not unicodedata.combining(char) or char > _LAST_ACCENT))
    tokens = (token.strip(_AROUND_TOKEN) for token in _TOKEN.findall(value))
    addresses = {token for token in tokens if _ADDRESS.search(token.lower())}
    rest = _TOKEN.sub(lambda token: " " if token[0].strip(_AROUND_TOKEN) in addresses else token[0], value)
    foreign = any(char.isalpha() and char > _LAST_LATIN for char in folded(carrier))
    names = {name for name in _names(rest) if not (foreign and name[0] <= _LAST_LATIN)}
    plain = _GROUPED.sub("", folded(rest))
    hours = {f"{int(whole or hour)}:" for whole, hour in _CLOCK.findall(plain)}
    numbers = _numbers(_CLOCK.sub(" ", plain))
    years = numbers & near
    if years or _NAMED_MONTH.search(plain):
        numbers -= years | {str(day) for day in range(1, 32)}
    return {address.lower() for address in addresses} | names | hours | numbers | far


def clock_items(value: str) -> set[str]:
    """List the `checkable` items of a value's times of day."""
    return {item for hour, minute in _TIME.findall(value) for item in (f"{int(hour)}:", str(int(minute)))}


def _numbers(text: str) -> set[str]:
    """Write each run of digits, of whatever script, in one way."""
    return {"".join(str(int(digit)) for digit in run).lstrip("0") or "0" for run in _NUMBER.findall(text)}


def _names(text: str) -> set[str]:
    """A name is a word with a capital, unless it only opens a sentence."""
    opening = {word for word, following in _OPENING.findall(text) if following.islower() and word[1:].islower()}
    names = {
        folded(word) for word in _WORD.findall(text) if len(word) > 1 and word[0].isupper() and word not in opening
    }
    return {name for name in names if name.isalpha() and _CALENDAR.isdisjoint({name, name.removesuffix("s")})}
