from datetime import UTC, datetime

from benchmarks import year
from memory import Memory, ModelSettings, Viewer, open_model
from memory.records.facts import About, Subject
from tests.standins.model import ModelServer, schema_name
from tests.standins.parrot import parrot
from tests.standins.platform import ANA


def saying(text):
    return ModelServer(lambda body: parrot(body) if schema_name(body) else text)


async def test_profiles_are_measured_and_another_model_answers_the_last_question(tmp_path):
    clock = year.Calendar(datetime(2026, 1, 1, tzinfo=UTC))
    async with (
        saying("From the first.") as first,
        saying("From the other.") as other,
        open_model(ModelSettings(base_url=first.url)) as model,
        open_model(ModelSettings(base_url=other.url)) as answering,
        Memory.open(tmp_path, model=model, clock=clock) as memory,
    ):
        await memory.knowledge.set(Viewer(year.CHANNEL, ANA.id), Subject(About.PERSON, ANA.id), "bicycle", "Bianchi")

        tokens, most = await year.profile_sizes(memory)

        assert tokens > 0
        assert most == 1
        assert await year.ask(memory, answering, clock, "help") == "From the other."
