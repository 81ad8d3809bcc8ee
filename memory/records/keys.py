"""One spelling for each key, and which keys hold several values."""

import re
import unicodedata
from collections.abc import Sequence

MAX_KEY_CHARS = 48

_SYMBOLS = {"c++": "cpp ", "c#": "csharp ", "f#": "fsharp ", "'s ": " ", "’s ": " "}
_LEADING = frozenset({"my", "our", "the", "current", "users", "speaker"})
_SPELLINGS = {
    **dict.fromkeys(("fav", "fave", "favorite", "favourites", "favorites"), "favourite"),
    "color": "colour",
    "flavor": "flavour",
    "organization": "organisation",
    "tz": "timezone",
    "bday": "birthday",
    "lang": "language",
}
_SYNONYMS = {
    "timezone": ("time_zone",),
    "birthday": ("birth_day", "birthdate", "birth_date", "date_of_birth", "dob"),
    "pronouns": ("pronoun", "preferred_pronouns"),
    "email": ("e_mail", "email_address"),
    "nickname": ("nick", "nick_name"),
    "hometown": ("home_town",),
    "favourite_editor": ("favourite_text_editor", "favourite_code_editor"),
    "languages": ("spoken_languages", "languages_spoken", "spoken_language", "speaks"),
    "pets": ("pet",),
    "hobbies": ("hobby",),
    "interests": ("interest",),
    "skills": ("skill",),
    "instruments": ("instrument",),
    "allergies": ("allergy",),
    "children": ("child", "kid", "kids"),
    "likes": ("like", "loves"),
    "dislikes": ("dislike", "hates"),
    "notes": ("note",),
    "decisions": ("decision",),
    "aliases": ("alias", "aka", "also_known_as", "also_called", "other_name", "other_names"),
}
_CANONICAL = {synonym: key for key, synonyms in _SYNONYMS.items() for synonym in synonyms}
_LISTS = frozenset(
    "languages pets dogs cats hobbies interests skills instruments allergies children siblings likes dislikes notes "  # noqa: SIM905
    "decisions sports games projects tools goals aliases".split()
)
# Keys that differ to a reader, but that models use for one matter.
_FAMILIES = (
    frozenset({"location", "city", "home", "home_city", "residence", "lives_in", "town"}),
    frozenset({"employer", "company", "workplace", "works_at"}),
    frozenset({"job", "occupation", "profession", "job_title"}),
    frozenset({"name", "preferred_name", "first_name"}),
    frozenset({"operating_system", "os"}),
    frozenset({"editor", "text_editor", "code_editor", "favourite_editor", "preferred_editor"}),
)
# These say nothing of what a value is, so two values under one of them are not rivals.
_VAGUE = frozenset(
    "fact facts info information detail details memory remember reminder preference preferences preferred prefers "  # noqa: SIM905
    "favourite thing things item other misc general personal about statement value key topic subject type kind "
    "activity habit experience opinion attribute trait has have is uses owns possession plan event user".split()
)


def normalise(key: str) -> str:
    """Return a key in snake case and one spelling. It is empty if the key has no letter or digit."""
    # Normalising sorts a run of combining marks in quadratic time.
    key = key[: 20 * MAX_KEY_CHARS]
    if re.fullmatch(r"[a-z]{2,}(?:[A-Z][a-z]+)+", key):
        key = re.sub(r"(?=[A-Z])", " ", key)
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", key).casefold())
    for symbol, spelt in _SYMBOLS.items():
        text = text.replace(symbol, spelt)
    # Not \w, which leaves out the vowel signs of Indic scripts.
    words = "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in text).split()
    name = ""
    # Cutting a key short can leave a word that has another spelling.
    while name != (name := _spell(words)):
        words = name.split("_")
    return name


def _spell(words: list[str]) -> str:
    start = next((index for index, word in enumerate(words) if word not in _LEADING), max(len(words) - 1, 0))
    name = "_".join(_SPELLINGS.get(word, word) for word in words[start:])
    return _CANONICAL.get(name, name)[:MAX_KEY_CHARS].rstrip("_")


def reuse(key: str, in_use: Sequence[str]) -> str:
    """Return the key in use that means the same as this normalised one, so that a new value supersedes the old."""
    family = next((family for family in _FAMILIES if key in family), frozenset())
    return key if key in in_use else next((other for other in in_use if other in family), key)


def holds_several(key: str) -> bool:
    """Tell whether a normalised key is a list by its very name, as `likes` is."""
    return key in _LISTS


def is_list(key: str) -> bool:
    """Guess whether a new value under this key joins the others rather than replacing them."""
    name = normalise(key)
    return is_vague(name) or name.rpartition("_")[2] in _LISTS


def is_vague(key: str) -> bool:
    """Tell whether a key could stand over unrelated facts."""
    return all(word in _VAGUE for word in normalise(key).split("_"))
