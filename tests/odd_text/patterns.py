"""Finds the project's regular expressions, and builds from each the repetitive texts most likely to slow it."""

import ast
import importlib
import pkgutil
import random
import re
import re._parser as parser
from contextlib import suppress
from pathlib import Path

import bot
import memory
from memory.write.small.phrases import _Lazy, _lazy

ALPHABET = "a A1\n.,-_:'\"!?/<>[(*`#@=\\é語\u0301…"
CLASSES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w", "NOT_DIGIT": r"\D", "NOT_SPACE": r"\S", "NOT_WORD": r"\W"}


def all_patterns():
    """Return where each pattern is, the pattern, and a function that tries it on a text as its module does."""
    found = {}
    for package in (memory, bot):
        for each in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            module = importlib.import_module(each.name)
            source = Path(module.__file__).read_text(encoding="utf-8")
            for name, value in vars(module).items():
                if re.search(rf"(?m)^{name}\b[^\n]* = ", source) and value is not _lazy:
                    ways = re.findall(rf"\b{name}(?:\[[^]]*\])?\.(?!pattern)(\w+)", source)
                    found |= {(f"{each.name}.{name}", pattern): ways for pattern in held_by(value)}
            found |= {(f"{each.name}:{line}", pattern): [way] for line, pattern, way in written_in(module, source)}
    known = {pattern for _, pattern in found}
    found |= {("a lazy pattern", pattern): [] for pattern in held_by(_lazy) if pattern not in known}
    return [
        (where, pattern, _use(pattern, ways))
        for (where, pattern), ways in found.items()
        if isinstance(pattern.pattern, str)
    ]


def _use(pattern, ways):
    if ways and {"match", "fullmatch"}.issuperset(ways):
        return pattern.fullmatch if "fullmatch" in ways else pattern.match
    return pattern.findall


def held_by(value, depth=4):
    if isinstance(value, re.Pattern):
        yield value
    elif isinstance(value, _Lazy):
        yield re.compile(value.pattern, re.IGNORECASE)
    elif depth and isinstance(value, dict | list | tuple | set | frozenset):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from held_by(part, depth - 1)
    elif depth and type(value).__module__.startswith(("memory.", "bot.")):
        yield from held_by(getattr(value, "__dict__", None), depth - 1)


def written_in(module, source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and re.fullmatch(r"re\.(?!escape|compile)\w+", ast.unparse(node.func)):
            # A pattern that is built from what a caller passes has no value here.
            with suppress(NameError):
                yield node.lineno, re.compile(eval(ast.unparse(node.args[0]), vars(module))), node.func.attr


def odd_texts(pattern, walks=6, most=120):
    """Return (start, repeated, end): the way into each of the pattern's loops, and what keeps it there."""
    rng, found = random.Random(0), set()
    tree = parser.parse(pattern.pattern, pattern.flags)
    for _ in range(walks):
        loops = []
        whole = sample(tree, "", rng, loops)
        found |= {("", whole + " "), ("", whole[:-1])}
        for start, body in loops:
            found |= {(start, body), ("", start), ("", start + body), ("", body)}
    chosen = sorted(pair for pair in found if pair[1])
    chosen = rng.sample(chosen, min(most, len(chosen))) + [("", each) for each in ("a", " ", "\n", "a ", ".", "1")]
    return [(start, repeated, end) for start, repeated in chosen for end in ("\0", "\0z")]


def sample(tree, text, rng, loops):
    for operation, value in tree:
        match operation.name:
            case "LITERAL":
                text += chr(value)
            case "ANY" | "NOT_LITERAL":
                text += rng.choice("a ")
            case "IN":
                text += member(value, rng)
            case "BRANCH":
                # Each branch may hold a loop, whichever one the text goes on with.
                text = rng.choice([sample(branch, text, rng, loops) for branch in value[1]])
            case "SUBPATTERN" | "ATOMIC_GROUP":
                text = sample(value[-1] if isinstance(value, tuple) else value, text, rng, loops)
            case "ASSERT" | "ASSERT_NOT":
                entered = sample(value[1], text, rng, loops)
                text = entered if operation.name == "ASSERT" and value[0] < 0 else text
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                least, most, body = value
                once = sample(body, text, rng, loops)[len(text) :]
                if most > 100:
                    loops.append((text, once))
                text += once * max(least, rng.randrange(2))
    return text


def member(items, rng):
    written = {
        "NEGATE": lambda _: "^",
        "LITERAL": lambda code: re.escape(chr(code)),
        "RANGE": lambda ends: "-".join(re.escape(chr(end)) for end in ends),
        "CATEGORY": lambda kind: CLASSES[kind.name.removeprefix("CATEGORY_")],
    }
    own = "".join(
        chr(value if kind.name == "LITERAL" else value[0]) for kind, value in items if kind.name in ("LITERAL", "RANGE")
    )
    allowed = re.findall(f"[{''.join(written[kind.name](value) for kind, value in items)}]", ALPHABET + own)
    return rng.choice(allowed[: rng.choice((2, 99))] or ["\x01"])
