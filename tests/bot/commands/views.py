"""Reading a command's answer."""

from dataclasses import replace

from bot.protocol.events import Person
from memory.records.entries import Audience
from tests.standins.platform import ADMIN

MOD = Person("u-mod", "Mo", groups=frozenset({"mods"}))


def texts(view):
    return [row.text for row in view.rows]


def buttons(view):
    return [*(button for row in view.rows for button in row.buttons), *view.buttons]


def action(view, label):
    (found,) = [button.action for button in buttons(view) if button.label.startswith(label)]
    return found


def everything(view):
    """All that a view shows, its file included."""
    return repr(replace(view, file=None)) + (view.file.data.decode() if view.file else "")


async def appoint_mods(chat):
    await chat.command(ADMIN, "/memory-admin config add-admins <&mods>")


def only_in_secret(*insiders):
    """Prove that these people alone can read #secret, and everyone the other channels."""

    def prove(place, asker):
        inside = asker in insiders if asker else place.channel == "secret"
        return Audience(frozenset({"general", "random", "mods", *(["secret"] if inside else [])}))

    return prove
