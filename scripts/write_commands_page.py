"""Write the tables of docs/using/commands.md afresh: python -m scripts.write_commands_page."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from bot.commands.base import syntax
from bot.commands.base.catalog import GROUPS, MESSAGE_ACTIONS
from bot.commands.channels import MODES

PAGE = Path(__file__).parents[1] / "docs/using/commands.md"
_GENERATED = re.compile(r"(<!-- generated: (?P<name>[\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def refreshed(page: str) -> str:
    """Return the page with each generated table written from the definitions."""
    tables = {
        group.name: _table(("Command", "Does"), ((f"`{syntax.usage(c)}`", c.description) for c in group.commands))
        for group in GROUPS
    }
    tables["menu"] = _table(("Item", "Does"), ((item.label, item.description) for item in MESSAGE_ACTIONS))
    tables["modes"] = _table(("Mode", "As the bot puts it"), ((f"`{mode}`", told) for mode, told in MODES.items()))
    return _GENERATED.sub(lambda found: f"{found[1]}{tables[found['name']]}{found[3]}", page)


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)


if __name__ == "__main__":
    PAGE.write_text(refreshed(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
