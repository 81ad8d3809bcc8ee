"""What a prompt calls each person."""

from collections import Counter
from collections.abc import Mapping

from memory.recall.quoting import plain_name


class Labels(dict[str, str]):
    """One label for each person, by id. Namesakes are numbered, and a label never changes once it is given."""

    def __init__(self, names: Mapping[str, str] | None = None) -> None:
        super().__init__()
        # The names that the labels were made from.
        self.names: dict[str, str] = {}
        self._bearers: dict[str, list[str]] = {}
        self.add(names or {})

    def start(self, names: Mapping[str, str]) -> None:
        """Begin a new prompt with these people."""
        self.clear()
        self.names = {}
        self._bearers.clear()
        self.add(names)

    def add(self, names: Mapping[str, str]) -> None:
        """Label those of some people, given by id and name, who have no label yet."""
        new = {
            person: plain_name(name) or plain_name(person) or "someone"
            for person, name in sorted(names.items())
            if person not in self
        }
        arriving = Counter(name.casefold() for name in new.values())
        for person, name in new.items():
            bearers = self._bearers.setdefault(name.casefold(), [])
            bearers.append(person)
            self.names[person] = name
            self[person] = f"{name} ({len(bearers)})" if len(bearers) > 1 or arriving[name.casefold()] > 1 else name

    def of(self, person: str, name: str = "") -> str:
        """Return a person's label, giving them one if need be."""
        self.add({person: name})
        return self[person]

    def person(self, label: str) -> str | None:
        """Return the id of the person who has a label."""
        wanted = label.strip().lstrip("@").casefold()
        return next((person for person, given in self.items() if given.casefold() == wanted), None)

    def has_namesake(self, person: str) -> bool:
        """Tell whether another person here has the same name."""
        return len(self._bearers[self[person].partition(" (")[0].casefold()]) > 1
