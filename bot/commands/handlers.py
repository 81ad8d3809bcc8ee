"""Which code runs each command.

To add a command, give it an entry in `catalog`, write `async def run(call: Call) -> View` in a module of its own, and
add a line here. A button's action is a command, written by `Call.again` or `catalog.action`; one that is not meant to
be typed goes into the catalog's `BUTTON` group. A form's action is a command too, and its fields are options of it.
"""

from bot.chat.access import Rank
from bot.commands import (
    audit,
    catch_up,
    channels,
    config,
    documents,
    dreams,
    editing,
    export,
    facts,
    finding,
    guide,
    journal,
    memos,
    privacy,
    review,
    sharing,
    stats,
    subjects,
    timeline,
)
from bot.commands.call import Handler
from bot.commands.catalog import ADMIN, BUTTON, FORM, MEMBER

_FACTS = {"key": subjects.suggest_keys, "about": subjects.suggest_about}
_ERASABLE = _FACTS | {"key": subjects.suggest_erasable}

HANDLERS: dict[tuple[str, str], Handler] = {
    (MEMBER, "show"): Handler(facts.show, suggest=_FACTS),
    (MEMBER, "set"): Handler(facts.set_fact, suggest=_FACTS),
    (MEMBER, "forget"): Handler(facts.forget, suggest=_ERASABLE),
    (MEMBER, "history"): Handler(facts.history, suggest=_FACTS),
    (MEMBER, "undo"): Handler(facts.undo, suggest=_FACTS),
    (MEMBER, "reports"): Handler(facts.reports),
    (BUTTON, "unreport"): Handler(facts.unreport),
    (MEMBER, "search"): Handler(finding.search),
    (MEMBER, "timeline"): Handler(timeline.timeline, suggest=_FACTS),
    (MEMBER, "catch-up"): Handler(catch_up.catch_up, suggest={"since": catch_up.suggest_since}),
    (MEMBER, "journal"): Handler(journal.read),
    (MEMBER, "documents"): Handler(documents.documents, suggest={"remove": documents.suggest_names}),
    (MEMBER, "ask"): Handler(finding.ask),
    (MEMBER, "why"): Handler(finding.why, suggest=_FACTS),
    (MEMBER, "share"): Handler(sharing.share),
    (MEMBER, "new"): Handler(channels.new),
    (MEMBER, "help"): Handler(guide.explain, suggest={"topic": guide.suggest_topics}),
    (MEMBER, "export"): Handler(export.export),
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
    (ADMIN, "audit"): Handler(audit.audit, in_own_dm=True),
    (ADMIN, "channel"): Handler(channels.channel),
    (ADMIN, "config"): Handler(config.config, suggest={"value": config.suggest_value}),
    (ADMIN, "consolidate"): Handler(stats.consolidate),
    (ADMIN, "stats"): Handler(stats.stats, in_own_dm=True),
    (ADMIN, "purge"): Handler(privacy.purge, Rank.ADMIN, in_own_dm=True),
    (BUTTON, "home"): Handler(editing.home),
    (BUTTON, "edit"): Handler(editing.edit),
    (BUTTON, "forget"): Handler(editing.forget),
    (BUTTON, "adopt"): Handler(editing.adopt, Rank.APPOINTED),
    (FORM, "add"): Handler(editing.add_form),
    (FORM, "edit"): Handler(editing.edit_form),
    (FORM, "journal"): Handler(journal.edit_form, Rank.APPOINTED, in_own_dm=True),
    (FORM, "persona"): Handler(config.persona_form, Rank.APPOINTED),
    (ADMIN, "dreams"): Handler(dreams.dreams),
    (MEMBER, "remind"): Handler(memos.remind),
    (MEMBER, "reminders"): Handler(memos.reminders),
    (MEMBER, "instructions"): Handler(memos.instructions),
    (ADMIN, "instructions"): Handler(memos.instructions, in_own_dm=True),
    (ADMIN, "block"): Handler(memos.block, in_own_dm=True),
}
