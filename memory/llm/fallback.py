"""Find, one refusal at a time, a form of a request that the server accepts."""

from collections.abc import Callable

from memory.llm.failures import MENTIONS, UNSUPPORTED, RefusalError
from memory.llm.notes import Quirk
from memory.llm.request import Json


class Fallback:
    """Gives up what a refusal names. If it names nothing, tries without each feature in turn, then without all."""

    def __init__(self, write: Callable[[frozenset[Quirk]], Json], known: frozenset[Quirk]) -> None:
        self._write = write
        self._named = known
        self._guess: frozenset[Quirk] = frozenset()
        self._tried: set[frozenset[Quirk]] = set()
        self._images_unsupported = False

    @property
    def body(self) -> Json:
        return self._write(self._named | self._guess)

    @property
    def lessons(self) -> frozenset[Quirk]:
        """What to remember once `body` is accepted. One broken picture does not show that a model is blind."""
        quirks = self._named | self._guess
        return quirks if self._images_unsupported else quirks - {Quirk.NO_IMAGES}

    def advance(self, refusal: RefusalError) -> bool:
        """Choose the next form to try, and say whether there is one."""
        usual = self._write(self._named)
        options = [quirk for quirk in MENTIONS if self._write(self._named | {quirk}) != usual]
        if named := next((quirk for quirk in refusal.named if quirk in options), None):
            self._named |= {named}
            self._images_unsupported |= named is Quirk.NO_IMAGES and bool(UNSUPPORTED.search(refusal.words))
            return True
        if not (refusal.about_request and options):
            return False
        singles = [frozenset({quirk}) for quirk in options]
        plainest = frozenset(options) - {Quirk.NO_MAX_TOKENS}
        self._guess = next((guess for guess in [*singles, plainest] if guess not in self._tried), frozenset())
        self._tried.add(self._guess)
        return bool(self._guess)
