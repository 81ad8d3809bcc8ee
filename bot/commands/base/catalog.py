"""Every command, as the platforms register it and the manual lists it."""

from dataclasses import replace

from bot.commands.base import syntax
from bot.protocol.commands import Command, Group, MessageAction, Option, OptionType
from bot.protocol.views import FORM_PREFIX
from memory.errors import MnemobotError
from memory.records.policy import Mode

MEMBER = "memory"
ADMIN = "memory-admin"
# Commands that only buttons carry, and those of them that answer with a form.
BUTTON = "do"
FORM = FORM_PREFIX.strip()
DEFAULT = "default"

_KEY = Option("key", "The fact's name, such as timezone", required=True, autocomplete=True)
_ANY_KEY = replace(_KEY, required=False)
_VALUE = Option("value", "What to remember", required=True)
_USER = Option("user", "The member whom it is about", OptionType.USER)
_PAGE = Option("page", "Which page", OptionType.INTEGER)
_FILTER = Option(syntax.FILTER, "Only the rows that have these words")
_CONFIRM = Option("confirm", "Go ahead without a preview; there is no undo", choices=("confirm",))
_ONLY_IN = Option("channel", "Only this channel", OptionType.CHANNEL)
_SHARED = (
    Option("channel", "For a shared fact: the channel that it is about", OptionType.CHANNEL),
    Option("about", "For a shared fact: here, workspace, or the name of a thing", autocomplete=True),
)
_LISTED = (
    _SHARED[0],
    Option("about", "shared for all shared facts, or here, workspace, or the name of a thing", autocomplete=True),
    _PAGE,
    _FILTER,
)
_INSTRUCTION = (
    Option("action", "What to do", choices=("list", "add", "drop")),
    Option("text", "The instruction to add, or the number of the one to drop"),
)
_TOLD_OF = (
    Option("channel", "A channel", OptionType.CHANNEL),
    Option("about", "The name of a thing, or here, or workspace", autocomplete=True),
)
_SETTINGS = (
    *("persona", "model", "quiet-minutes", "retention-days", "learn-unasked", "digest"),
    *("add-admins", "remove-admins", "allow-integration", "block-integration"),
    *("add-trusted", "remove-trusted", "review-changes", "handover"),
    *("isolated", "dm-questions", "tokens"),
)


def _member(name: str, description: str, *options: Option) -> Command:
    return Command(MEMBER, name, description, options)


def _admin(name: str, description: str, *options: Option) -> Command:
    return Command(ADMIN, name, description, options)


_FOR_MEMBERS = (
    _member("show", "List what I know about you, or the shared facts", *_LISTED),
    _member("set", "Store a fact about you, or a shared one", _KEY, _VALUE, *_SHARED),
    _member("forget", "Erase a fact and all its versions, for good", _KEY, *_SHARED),
    _member("history", "List the versions of a fact", _KEY, *_SHARED, _PAGE, _FILTER),
    _member("undo", "Take back the last fact that I stored from you", _ANY_KEY, *_SHARED),
    _member(
        "search",
        "Find facts, summaries and messages, with links to their sources",
        Option("query", "What to look for", required=True),
        Option("from", "Only what this member said", OptionType.USER),
        Option("kind", "Only this kind of memory", choices=("facts", "journal", "messages", "documents")),
        _PAGE,
    ),
    _member(
        "timeline", "See what held when, for you, a thing, a channel or a member", _USER, *_TOLD_OF, _PAGE, _FILTER
    ),
    _member(
        "catch-up",
        "See what you missed: things asked of you, decisions and open questions",
        Option("since", "Such as 3d, yesterday or Monday; by default, since you last wrote", autocomplete=True),
        _PAGE,
        _FILTER,
    ),
    _member(
        "pages",
        "Read my short page on each project or topic that keeps coming up",
        Option("topic", "Which one, if not a list of all", autocomplete=True),
        _PAGE,
        _FILTER,
    ),
    _member("journal", "Read the summaries of past conversations", _ONLY_IN, _PAGE, _FILTER),
    _member(
        "documents",
        "List the files that I have read, or remove one",
        Option("remove", "The name or number of a document to erase", autocomplete=True),
        _PAGE,
        _FILTER,
        _CONFIRM,
    ),
    _member(
        "ask",
        "Get a private answer from all that you can read",
        Option("question", "What to ask", required=True),
        Option("server", "In a DM outside any server: the server to ask about", autocomplete=True),
    ),
    _member("why", "See the memories behind my last reply here, or the quote behind a fact", _ANY_KEY, *_SHARED, _PAGE),
    _member(
        "share",
        "Post a result that everyone here may read, or have a fact from your DM used everywhere",
        Option(
            "line",
            "show, search, journal, timeline or ask, and what follows it; or everywhere KEY; or nowhere KEY",
            required=True,
        ),
    ),
    _member(
        "remind",
        "Have me post a reminder here",
        Option(
            "text",
            "When and what, such as: Friday 3pm send the notes, or: every Monday 9am plan the week",
            required=True,
        ),
    ),
    _member(
        "reminders",
        "List, move or cancel your reminders, and what you said you would do",
        Option("action", "What to do, if not list them", choices=("cancel", "move", "skip")),
        Option("number", "Which one", OptionType.INTEGER),
        Option("when", "For move: such as Friday 3pm, every Monday 9am, or once tomorrow 9am"),
        _PAGE,
        _FILTER,
    ),
    _member("instructions", "List, add or drop your standing instructions", *_INSTRUCTION, _PAGE, _FILTER),
    _member("new", "Start a fresh conversation here, and keep long-term memory"),
    _member(
        "help",
        "See how to use me, what I store, and what I am doing in this channel",
        Option("topic", "A command to explain, or all", autocomplete=True),
    ),
    _member(
        "reports",
        "See or erase what other members had me note about you, or refuse that",
        Option("allow", "Whether they may", choices=("on", "off")),
        _PAGE,
        _FILTER,
    ),
    _member("web", "Get a private link to your memory in a browser"),
    _member("export", "Get a file of your own data"),
    _member("opt-out", "Have me store nothing more of yours"),
    _member("opt-in", "End your opt-out"),
    _member(
        "forget-me",
        "Erase all that you wrote and every fact about you, after a preview",
        Option("shared", "Leave the shared facts that the preview lists for an admin to adopt", choices=("hand-over",)),
        _CONFIRM,
        _PAGE,
    ),
)
_FOR_ADMINS = (
    _admin("welcome", "Set me up in one panel: where I listen, whom I trust, and whether I learn the history"),
    _admin("show", "List the facts of a member, a channel, a thing or the workspace", _USER, *_LISTED),
    _admin("set", "Store a fact as an admin", _USER, _KEY, _VALUE, *_SHARED),
    _admin("forget", "Erase anyone's fact and all its versions, for good", _USER, _KEY, *_SHARED),
    _admin("history", "List the versions of anyone's fact", _USER, _KEY, *_SHARED, _PAGE, _FILTER),
    _admin("lock", "Let only admins change a fact", _USER, _KEY, *_SHARED),
    _admin("unlock", "Let members change a fact again", _USER, _KEY, *_SHARED),
    _admin("adopt", "Restate a shared fact as your own, so that it outlives its source", _KEY, *_SHARED),
    _admin(
        "journal",
        "List, edit or delete journal entries",
        Option("action", "What to do", choices=("list", "edit", "delete")),
        Option("entry", "The entry's number", OptionType.INTEGER),
        Option("text", "The entry's new text"),
        _ONLY_IN,
        _PAGE,
        _FILTER,
        _CONFIRM,
    ),
    _admin(
        "review",
        "Accept or reject the writes that wait",
        Option("action", "What to do", choices=("list", "accept", "reject")),
        Option("write", "The write's number", OptionType.INTEGER),
        _PAGE,
        _FILTER,
    ),
    _admin(
        "audit",
        "See what was written or rejected, why, and who edited what",
        Option("what", "Which list", choices=("writes", "rejected", "edits")),
        _PAGE,
        _FILTER,
    ),
    _admin(
        "channel",
        "Set the mode of a channel or category, or see which channels feed this one",
        Option("channel", "The channel or category, if not this one", OptionType.CHANNEL),
        Option("mode", "What I store and answer there", choices=(*(mode.value for mode in Mode), DEFAULT)),
        _PAGE,
        _FILTER,
    ),
    _admin(
        "config",
        "See or change the workspace's settings",
        Option("setting", "The setting to change", choices=_SETTINGS),
        Option("role", "The role or user group to make admins or to trust, or no longer", OptionType.GROUP),
        Option("channel", "For a setting that takes a channel, such as digest or add-trusted", OptionType.CHANNEL),
        Option("value", "The new value, or default", autocomplete=True),
    ),
    _admin(
        "block",
        "See, edit or undo my persona or this channel's charter",
        Option("name", "Which block", required=True, choices=("persona", "charter")),
        Option("action", "What to do", choices=("show", "set", "add", "remove", "clear", "history", "undo")),
        Option("text", "The words to set, add or remove"),
        _PAGE,
    ),
    _admin(
        "instructions",
        "List, add or drop the standing instructions of this channel or the workspace",
        *_INSTRUCTION,
        Option("for", "Where it applies, if not only in this channel", choices=("channel", "workspace")),
        _PAGE,
        _FILTER,
    ),
    _admin(
        "learn",
        "Learn a channel's past messages, threads and pins, after a preview",
        Option(
            "action",
            "Learn all channels that I listen in, see the progress, or stop",
            choices=("all", "status", "stop"),
        ),
        Option("channel", "The channel or category, if not this one", OptionType.CHANNEL),
        Option("since", "From when, such as 1 year or 2025-03-01, if not from the beginning", autocomplete=True),
        replace(_CONFIRM, description="Go ahead without a preview"),
    ),
    _admin(
        "digest",
        "Schedule a channel's digest of decisions, owners, open questions and changes",
        Option("action", "What to do", choices=("list", "set", "preview", "off")),
        Option("channel", "The channel, if not this one", OptionType.CHANNEL),
        Option("when", "Such as: every Monday 9am"),
        _PAGE,
    ),
    _admin("unanswered", "List the questions in support channels that went unanswered", _ONLY_IN, _PAGE),
    _admin("consolidate", "Summarise all pending conversations now, and learn their facts"),
    _admin(
        "dreams",
        "See or undo what I tidied while idle, or tidy now",
        Option("action", "What to do", choices=("list", "run", "undo", "on", "off")),
        Option("dream", "The dream's number", OptionType.INTEGER),
        _PAGE,
        _FILTER,
    ),
    _admin(
        "revert",
        "Take back all that a member wrote, or all since a time, after a preview",
        replace(_USER, description="Whose writing, if not everyone's"),
        Option("since", "Such as 2h, yesterday or 2025-03-01; by default, from the start", autocomplete=True),
        _CONFIRM,
        _PAGE,
    ),
    _admin("stats", "Count what is stored, and what waits"),
    _admin(
        "purge",
        "Erase a member or a channel, after a preview",
        replace(_USER, description="The member to erase"),
        Option("channel", "The channel to erase", OptionType.CHANNEL),
        _CONFIRM,
        _PAGE,
    ),
)
_FACT = Option("fact", "The version's number", OptionType.INTEGER, required=True)
_ASKED = Option("asked", "The message that the answer replies to", required=True)
_FOR_BUTTONS: tuple[Command, ...] = (
    Command(
        BUTTON, "sources", "List what an answer used", (_ASKED, Option("seen", "The rest", choices=("seen",)), _PAGE)
    ),
    Command(FORM, "wrong", "Ask what is right", (_ASKED,)),
    Command(BUTTON, "wrong", "Correct an answer", (_ASKED, Option("correction", "What is right"))),
    Command(BUTTON, "solved", "Mark an answer as the solution", (_ASKED,)),
    Command(BUTTON, "unsolved", "Unmark a solution", (Option("message", "The message", required=True),)),
    Command(
        BUTTON,
        "dismiss",
        "Take a question off the list",
        (Option("question", "Its number", OptionType.INTEGER, required=True), _ONLY_IN, _PAGE),
    ),
    Command(BUTTON, "home", "Show my own page", (_PAGE,)),
    Command(BUTTON, "facts", "List facts, each with a button for its details", (_USER, *_LISTED)),
    Command(BUTTON, "fact", "Show all that can be done with a listed fact", (_FACT,)),
    Command(BUTTON, "decisions", "List the team's decisions", (_PAGE, _FILTER)),
    Command(
        BUTTON,
        "welcome",
        "Apply the choices of the welcome's panel",
        (
            Option("mode", "The mode of other channels", required=True, choices=("addressed", "listen", "off")),
            Option("history", "How much history to learn", required=True, choices=("all", "365d", "90d", "none")),
            Option("listen", "The channels to listen to"),
            Option("roles", "The roles to trust"),
            Option("trusted", "The channels to trust"),
        ),
    ),
    Command(FORM, "welcome", "Ask how the workspace is to be set up"),
    Command(FORM, "filter", "Ask for the words to which a list is narrowed"),
    Command(FORM, "ask", "Ask for a question"),
    Command(FORM, "search", "Ask what to look for"),
    Command(FORM, "remind", "Ask for a reminder"),
    Command(BUTTON, "edit", "Change a listed fact", (_FACT, _VALUE)),
    Command(BUTTON, "forget", "Erase a listed fact", (_FACT, _CONFIRM)),
    Command(BUTTON, "unreport", "Erase a listed report", (_FACT,)),
    Command(
        BUTTON,
        "reach",
        "Choose where a fact from one's DM is used",
        (replace(_FACT, required=False), Option("use", "Where", choices=("everywhere", "nowhere")), _PAGE),
    ),
    Command(BUTTON, "adopt", "Adopt a listed fact", (_FACT,)),
    Command(BUTTON, "page", "Show a listed page", (Option("number", "Which one", OptionType.INTEGER, required=True),)),
    Command(FORM, "add", "Ask for a new fact"),
    Command(FORM, "edit", "Ask for a listed fact's new value", (_FACT,)),
    Command(FORM, "journal", "Ask for an entry's new text", (Option("entry", "Its number", OptionType.INTEGER),)),
    Command(
        FORM,
        "reminder",
        "Ask for a reminder's new time",
        (Option("number", "Which one", OptionType.INTEGER, required=True),),
    ),
    Command(FORM, "persona", "Ask for the persona"),
)

GROUPS: tuple[Group, ...] = (
    Group(MEMBER, "See and edit what the bot remembers", _FOR_MEMBERS),
    Group(ADMIN, "Run the bot's memory", _FOR_ADMINS, for_admins=True),
)
MESSAGE_ACTIONS: tuple[MessageAction, ...] = (
    MessageAction("remember", "Remember this", "Store this message, and the facts in it"),
    MessageAction("forget", "Forget this", "Erase this message from memory, with all that came of it"),
    MessageAction("solution", "Mark as solution", "Prefer this answer when the question comes again"),
)
COMMANDS = {(command.group, command.name): command for command in (*_FOR_MEMBERS, *_FOR_ADMINS, *_FOR_BUTTONS)}


def action(group: str, name: str, /, **options: object) -> str:
    """Return the action of a button or form that runs a command."""
    return syntax.action(COMMANDS[group, name], options)


def find(group: str, name: str) -> Command:
    """Look a command up. A mistyped one gets the nearest match, with its usage."""
    if command := COMMANDS.get((group, name)):
        return command
    near = syntax.nearest(group, (MEMBER, ADMIN)) or MEMBER
    # The group that was typed comes last, and so wins a name that both have.
    listed = {each.name: each for of in sorted(GROUPS, key=lambda of: of.name == near) for each in of.commands}
    halves = (each for each in listed if each.startswith(f"{name}-"))
    meant = next(halves, None) or syntax.nearest(name, listed) or syntax.nearest(group, listed)
    hint = f"Did you mean {syntax.usage(listed[meant])}" if meant else "/memory help lists the commands."
    raise MnemobotError(f"There is no /{f'{group} {name}'[:60].rstrip()}. {hint}")
