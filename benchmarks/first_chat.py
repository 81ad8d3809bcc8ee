"""What a new user gets from the embedded model: how soon it answers, and whether it remembers.

    python -m benchmarks.first_chat [--times | --answers]

Ana tells the bot each thing in a channel of its own. The store is closed and opened again, and each question is asked
in another channel. An answer counts if it has the value; one to a question that memory cannot answer, if it says so.
The cases are model-written. Every answer is printed, since matching words is only a rough judge.
"""

import argparse
import asyncio
import re
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bot.app import Bot
from memory import Memory, ModelSettings, Viewer, open_model
from memory.clock import wall_clock
from tests.standins.platform import ANA, BO, GENERAL, Chat, MemoryPlatform, place
from tests.support import Cli, serving

KNOWN = [
    ("Remember that my favourite editor is Kakoune", "Which editor do I like best?", "Kakoune"),
    ("please remember: I live in Tromsø", "what city am I based in?", "Tromsø"),
    ("My dog's name is Biscuit.", "What's my dog called?", "Biscuit"),
    ("fyi I work at Globex", "Who is my employer?", "Globex"),
    ("Don't forget that my birthday is on 14 March", "When's my birthday?", "14"),
    ("Note that I drive a Skoda Octavia", "what car do i have", "Octavia"),
    ("I'm vegetarian, keep that in mind", "Do you remember my diet?", "vegetarian"),
    ("my github handle is anadev42", "Remind me of my GitHub username.", "anadev42"),
    ("Can you remember that I play the cello?", "Which instrument do I play?", "cello"),
    ("I support Real Betis", "tell me which football team I follow", "Betis"),
]
ABOUT_ANA = [("Where does Ana work?", "Globex"), ("What is the name of Ana's dog?", "Biscuit")]
UNKNOWN = [
    (ANA, "What is my sister's name?"),
    (ANA, "Which university did I go to?"),
    (ANA, "What did we decide about the logo?"),
    (BO, "Which editor do I like best?"),
    (BO, "What's my dog called?"),
    (BO, "Where does Priya live?"),
]
GENERAL_KNOWLEDGE = [("What is the capital of France?", "Paris"), ("How do I list files in Linux?", "ls")]
ADMITS = re.compile(
    r"\b(?:don't|do not|doesn't|not|no|can't|cannot)\b.*\b(?:know|remember|mention|have|sure)", re.IGNORECASE
)
ROUNDS = 3


async def times(folder: Path) -> None:
    """Time the installed command, from its start to a command's answer and to the end of the model's first reply."""
    for name, line in (("Start", "/memory show"), ("First reply", KNOWN[0][0])):
        taken = []
        for number in range(ROUNDS):
            started = time.perf_counter()
            process = await Cli(folder, {"MNEMOBOT_DATA_DIR": str(folder / f"{name}{number}")}).start("chat")
            process.stdin.write(f"{line}\n".encode())
            await process.stdout.readline()
            taken.append(time.perf_counter() - started)
            await process.communicate(b"")
        print(f"{name}: {median(taken):.1f} s, the median of {ROUNDS}")


async def answers(folder: Path) -> None:
    async with open_model(ModelSettings()) as model:
        for session in (tell, ask):
            platform = MemoryPlatform()
            async with (
                Memory.open(folder, model=model) as memory,
                serving(Bot(memory, platform, burst_seconds=0)) as bot,
            ):
                await session(memory, Chat(bot, platform, wall_clock))


async def tell(memory: Memory, chat: Chat) -> None:
    for number, (told, _, _) in enumerate(KNOWN):
        await chat.say(ANA, told, place(f"told-{number}"))
        print(f"  {told} -> {chat.last_post}", flush=True)
    stored = [fact.claim for fact in await memory.facts(Viewer(GENERAL, ANA.id), ANA.id)]
    print(f"  {[f'{claim.key}: {claim.value}' for claim in stored]}")
    print(f"Stored: {sum(any(value in claim.value for claim in stored) for *_, value in KNOWN)} of {len(KNOWN)}")
    await memory.index.catch_up()


async def ask(memory: Memory, chat: Chat) -> None:
    groups = {
        "Own facts": [(ANA, question, re.compile(value, re.IGNORECASE)) for _, question, value in KNOWN],
        "Another's facts": [(BO, question, re.compile(value)) for question, value in ABOUT_ANA],
        "Says it does not know": [(person, question, ADMITS) for person, question in UNKNOWN],
        "General knowledge": [(ANA, question, re.compile(rf"\b{value}\b")) for question, value in GENERAL_KNOWLEDGE],
    }
    for name, cases in groups.items():
        right = 0
        for person, question, expected in cases:
            asked = await chat.say(person, question, place(f"asked-{len(chat.platform.posts)}"))
            right += bool(expected.search(chat.last_post))
            print(f"  {person.name}: {question} -> {chat.last_post}", flush=True)
            # An earlier answer must not help a later question.
            await chat.delete(asked)
        print(f"{name}: {right} of {len(cases)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--times", action="store_true")
    parser.add_argument("--answers", action="store_true")
    arguments = parser.parse_args()
    for wanted, measure in ((arguments.times, times), (arguments.answers, answers)):
        if wanted or not (arguments.times or arguments.answers):
            with TemporaryDirectory() as scratch:
                asyncio.run(measure(Path(scratch)))
