"""From a command, a button or a form to its handler."""

from collections.abc import Awaitable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from bot.chat.access import Access
from bot.chat.responder import Responder
from bot.commands import (
    answers,
    catch_up,
    channels,
    config,
    digests,
    documents,
    dreams,
    everywhere,
    fact_keys,
    facts,
    forms,
    home,
    journal,
    learn,
    memos,
    menu,
    privacy,
    questions,
    reminders,
    revert,
    review,
    search,
    standing_pages,
    stats,
    support,
    web,
    welcome,
)
from bot.commands.base import arguments, pages, subjects, syntax
from bot.commands.base.call import MAX_SUGGESTIONS, Call, Handler
from bot.commands.base.catalog import ADMIN, BUTTON, COMMANDS, FORM, MEMBER, find
from bot.commands.help import explain, suggest_topics
from bot.protocol.commands import Command
from bot.protocol.events import Caller, Incoming
from bot.protocol.platform import Platform
from bot.protocol.views import MAX_ACTION_CHARS, Button, Form, View
from memory import Memory
from memory.errors import MnemobotError
from memory.records.rights import Rank
from memory.text.secrets import storable

_STALE = "That button no longer works: run the command again."

Shown = TypeVar("Shown", bound=View | Form)
_FACTS = {"key": subjects.suggest_keys, "about": subjects.suggest_about}
_ERASABLE = _FACTS | {"key": subjects.suggest_erasable}

HANDLERS: dict[tuple[str, str], Handler] = {
    (MEMBER, "show"): Handler(facts.show, suggest=_FACTS),
    (MEMBER, "set"): Handler(facts.set_fact, suggest=_FACTS),
    (MEMBER, "forget"): Handler(facts.forget, suggest=_ERASABLE),
    (MEMBER, "history"): Handler(facts.history, suggest=_FACTS),
    (MEMBER, "undo"): Handler(facts.undo, suggest=_FACTS),
    (MEMBER, "reports"): Handler(facts.reports),
    (BUTTON, "sources"): Handler(answers.sources),
    (FORM, "wrong"): Handler(answers.wrong_form),
    (BUTTON, "wrong"): Handler(answers.wrong),
    (BUTTON, "solved"): Handler(support.solved),
    (BUTTON, "unsolved"): Handler(support.unmark),
    (BUTTON, "dismiss"): Handler(support.dismiss, Rank.APPOINTED),
    (ADMIN, "unanswered"): Handler(support.unanswered),
    (BUTTON, "unreport"): Handler(facts.unreport),
    (MEMBER, "search"): Handler(search.search),
    (MEMBER, "timeline"): Handler(search.timeline, suggest=_FACTS),
    (MEMBER, "catch-up"): Handler(catch_up.catch_up, suggest={"since": catch_up.suggest_since}),
    (MEMBER, "journal"): Handler(journal.read),
    (MEMBER, "documents"): Handler(documents.documents, suggest={"remove": documents.suggest_names}),
    (MEMBER, "ask"): Handler(search.ask, suggest={"server": search.suggest_servers}),
    (MEMBER, "why"): Handler(search.why, suggest=_FACTS),
    (MEMBER, "share"): Handler(search.share),
    (MEMBER, "new"): Handler(channels.new),
    (MEMBER, "help"): Handler(explain, suggest={"topic": suggest_topics}),
    (MEMBER, "web"): Handler(web.sign_in),
    (MEMBER, "export"): Handler(privacy.export),
    (MEMBER, "opt-out"): Handler(privacy.opt_out),
    (MEMBER, "opt-in"): Handler(privacy.opt_in),
    (MEMBER, "forget-me"): Handler(privacy.forget_me),
    (ADMIN, "show"): Handler(facts.show, suggest=_FACTS),
    (ADMIN, "set"): Handler(facts.set_fact, suggest=_FACTS),
    (ADMIN, "forget"): Handler(facts.forget, suggest=_ERASABLE),
    (ADMIN, "history"): Handler(facts.history, suggest=_FACTS),
    (ADMIN, "lock"): Handler(facts.lock, suggest=_FACTS),
    (ADMIN, "unlock"): Handler(facts.unlock, suggest=_FACTS),
    (ADMIN, "adopt"): Handler(facts.adopt, suggest=_FACTS),
    (ADMIN, "journal"): Handler(journal.manage, in_own_dm=True),
    (ADMIN, "review"): Handler(review.review, in_own_dm=True),
    (ADMIN, "revert"): Handler(revert.revert, suggest={"since": revert.suggest_since}),
    (ADMIN, "audit"): Handler(review.audit, in_own_dm=True),
    (ADMIN, "channel"): Handler(channels.channel),
    (ADMIN, "config"): Handler(config.config, suggest={"value": config.suggest_value}),
    (ADMIN, "learn"): Handler(learn.learn, suggest={"since": learn.suggest_since}),
    (ADMIN, "consolidate"): Handler(stats.consolidate),
    (ADMIN, "stats"): Handler(stats.stats, in_own_dm=True),
    (ADMIN, "purge"): Handler(privacy.purge, Rank.ADMIN, in_own_dm=True),
    (BUTTON, "home"): Handler(home.home),
    (BUTTON, "decisions"): Handler(home.decisions),
    (BUTTON, "facts"): Handler(facts.show, suggest=_FACTS),
    (BUTTON, "fact"): Handler(facts.details),
    (ADMIN, "welcome"): Handler(welcome.welcome),
    (FORM, "welcome"): Handler(welcome.panel),
    (BUTTON, "welcome"): Handler(welcome.save),
    (FORM, "filter"): Handler(forms.narrow),
    (FORM, "ask"): Handler(forms.ask),
    (FORM, "search"): Handler(forms.search),
    (FORM, "remind"): Handler(forms.remind),
    (BUTTON, "reach"): Handler(everywhere.choose),
    (BUTTON, "edit"): Handler(facts.edit_listed),
    (BUTTON, "forget"): Handler(facts.forget_listed),
    (BUTTON, "adopt"): Handler(facts.adopt_listed, Rank.APPOINTED),
    (FORM, "add"): Handler(facts.add_form),
    (FORM, "edit"): Handler(facts.edit_form),
    (FORM, "journal"): Handler(journal.edit_form, Rank.APPOINTED, in_own_dm=True),
    (FORM, "persona"): Handler(config.persona_form, Rank.APPOINTED),
    (ADMIN, "digest"): Handler(digests.digest),
    (MEMBER, "pages"): Handler(standing_pages.read, suggest={"topic": standing_pages.suggest_topics}),
    (BUTTON, "page"): Handler(standing_pages.open_listed),
    (ADMIN, "dreams"): Handler(dreams.dreams),
    (MEMBER, "remind"): Handler(reminders.remind),
    (MEMBER, "reminders"): Handler(reminders.reminders),
    (FORM, "reminder"): Handler(reminders.move_form),
    (MEMBER, "instructions"): Handler(memos.instructions),
    (ADMIN, "instructions"): Handler(memos.instructions, in_own_dm=True),
    (ADMIN, "block"): Handler(memos.block, in_own_dm=True),
}


class Commands:
    """Every answer is for its caller alone, and an expected failure is an answer too."""

    def __init__(
        self, memory: Memory, platform: Platform, access: Access, responder: Responder, web_url: str | None = None
    ) -> None:
        self._memory = memory
        self._platform = platform
        self._access = access
        self._responder = responder
        self._web_url = web_url

    async def command(self, caller: Caller, group: str, name: str, options: Mapping[str, str]) -> View:
        """Run a command whose options the platform has parsed."""
        return _view(await _answer(self._run(caller, group, name, "", options)))

    async def command_line(self, caller: Caller, line: str) -> View:
        """Run a typed command."""
        group, name, rest = _split(line)
        if group in (MEMBER, ADMIN) and name in ("", "help") and (group, name) not in COMMANDS:
            group, name, rest = MEMBER, "help", f"{group} {rest}"
        elif group == MEMBER:
            return _view(await _answer(self._run_or_ask(caller, name, rest, _encodable(line).split(maxsplit=1)[1])))
        return _view(await _answer(self._run(caller, group, name, rest, {})))

    async def press(self, caller: Caller, action: str, values: Mapping[str, str] | None = None) -> View | Form:
        """Take a button's press, or a form's values."""
        action, back = syntax.split_return(action)
        shown = await self._press(caller, action, values or {}, back)
        if not back:
            return shown
        if isinstance(shown, Form):
            return shown if shown.action == back else replace(shown, action=syntax.returning(shown.action, back))
        if shown.rows or shown.buttons or shown.markdown or shown.file:
            leave = [Button("Back", back)] if all(button.action != back for button in shown.buttons) else []
            return pages.fitted(replace(shown, buttons=(*pages.leading_back(shown.buttons, back), *leave)))
        listed = await self._list_again(caller, back)
        return pages.fitted(replace(listed, text=f"{shown.text}\n\n{listed.text}".strip()))

    async def message_action(self, caller: Caller, name: str, message: Incoming) -> View:
        """Run an item of a message's menu."""
        if name not in menu.ITEMS:
            return View(_STALE)
        item = Handler(lambda call: menu.ITEMS[name](call, message))

        async def run() -> View | Form:
            return await item.run(await self._call(caller, Command(BUTTON, name, ""), item, {}))

        return _view(await _answer(run()))

    async def suggest(self, caller: Caller, group: str, name: str, option: str, typed: Mapping[str, str]) -> list[str]:
        """Complete an option, from what the caller could see by running the command."""
        handler = HANDLERS.get((group, name))
        if handler is None or option not in handler.suggest:
            return []
        others = {key: storable(value) for key, value in typed.items() if key != option and value}
        start = _loose(_encodable(typed.get(option, "")))
        try:
            call = await self._call(caller, COMMANDS[group, name], handler, others)
            values = await handler.suggest[option](replace(call, begun=start))
        except MnemobotError:
            return []
        fitting = [value for value in values if start in _loose(value) and len(value) <= MAX_ACTION_CHARS]
        return sorted(fitting, key=lambda value: not _loose(value).startswith(start))[:MAX_SUGGESTIONS]

    async def home(self, caller: Caller) -> View:
        """Show a person's own page."""
        return await self.command(caller, BUTTON, "home", {})

    async def _press(self, caller: Caller, action: str, values: Mapping[str, str], back: str = "") -> View | Form:
        group, name, rest = _split(action)
        if (group, name) not in HANDLERS:
            return View(_STALE)
        return await _answer(self._run(caller, group, name, rest, values, pressed=True, back=back))

    async def _list_again(self, caller: Caller, back: str) -> View:
        """Show a list's page after an edit, or the page before it if the edit took its last row."""
        listed = _view(await self._press(caller, back, {}))
        group, name, rest = _split(back)
        with suppress(KeyError, ValueError, MnemobotError):
            page = int(syntax.parse(COMMANDS[group, name], rest)["page"])
            if page > 1 and not listed.rows:
                return _view(await self._press(caller, back, {"page": str(page - 1)}))
        return listed

    async def _run_or_ask(self, caller: Caller, name: str, rest: str, line: str) -> View | Form:
        """Run a member's subcommand, or answer the `line` if it is a question."""
        line = line.strip()
        if (MEMBER, name) in COMMANDS or not questions.is_question(line):
            try:
                return await self._run(caller, MEMBER, name, rest, {})
            except MnemobotError as error:
                if not questions.may_be_question(name, line, error):
                    raise
        return await self._run(caller, MEMBER, "ask", "", {"question": line})

    async def _run(
        self,
        caller: Caller,
        group: str,
        name: str,
        typed: str,
        given: Mapping[str, str],
        *,
        pressed: bool = False,
        back: str = "",
    ) -> View | Form:
        command, handler = find(group, name), HANDLERS[group, name]
        call = await self._call(caller, command, handler, {})
        options = {key: _encodable(value) for key, value in (syntax.parse(command, typed) | dict(given)).items()}
        call = replace(call, options=syntax.checked(command, options), back=back)
        if group == ADMIN:
            call = replace(call, groups=await self._platform.groups(caller.place.workspace))
        # A button carries on the options of the command that showed it.
        if not pressed:
            syntax.check_combination(command, call.options)
        return await fact_keys.run_as_meant(await arguments.resolved(call), typed, handler.run)

    async def _call(self, caller: Caller, command: Command, handler: Handler, options: Mapping[str, str]) -> Call:
        viewer = await self._access.viewer(caller.place, caller.person, alone=True)
        needed = max(handler.rank, Rank.APPOINTED if command.group == ADMIN else Rank.MEMBER)
        if handler.in_own_dm:
            viewer = viewer.as_admin(needed)
        else:
            viewer.rank.require(needed)
        channels = await arguments.channel_names(self._memory, viewer)
        parts = (self._memory, self._platform, self._access, self._responder)
        return Call(*parts, caller, command, options, viewer, channels, web_url=self._web_url)


async def _answer(work: Awaitable[Shown]) -> Shown | View:
    try:
        shown = await work
    except MnemobotError as error:
        return pages.fitted(View(str(error)))
    return (
        pages.fitted(shown)
        if isinstance(shown, View)
        else replace(shown, title=pages.clipped(shown.title, pages.TITLE_CHARS))
    )


def _view(shown: View | Form) -> View:
    """A form can only follow a press."""
    return shown if isinstance(shown, View) else View(_STALE)


def _split(line: str) -> tuple[str, str, str]:
    group, name, rest, *_ = [*_encodable(line).split(maxsplit=2), "", "", ""]
    return group.removeprefix("/").casefold(), name.casefold(), rest


def _encodable(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()


def _loose(text: str) -> str:
    return text.casefold().replace("_", " ").strip()
