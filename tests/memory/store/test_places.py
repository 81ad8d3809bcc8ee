import random
from contextlib import suppress
from itertools import product

from memory import Memory
from memory.records.audience import scope_of
from memory.records.entries import Place, Viewer, Visibility
from memory.store import places

WORKSPACES, CHANNELS, THREADS, PEOPLE = ("acme", "other"), ("a", "b", "c"), ("", "t1", "t2"), ("ana", "bo")
VIEWERS = [
    Viewer(Place("acme", channel, thread, visibility), "ana")
    for channel, thread, visibility in product(CHANNELS, THREADS[:2], (None, Visibility.ISOLATED))
]


class UndoError(Exception):
    pass


def change(db, rng):
    where = (rng.choice(WORKSPACES), rng.choice(CHANNELS), rng.choice(THREADS))
    place = Place(*where, rng.choice(list(Visibility)), private_thread=rng.random() < 0.5)
    place_ids = places.find(db, place)
    match rng.randrange(8) if place_ids else 0:
        case 0 | 1:
            places.ensure(db, place)
        case 2 | 3:
            places.claim_dm(db, place_ids, rng.choice(PEOPLE))
        case 4:
            places.renumber(db, place.workspace, place.channel, rng.choice(CHANNELS))
        case 5:
            db.execute("DELETE FROM conversations WHERE id = ? AND thread != ''", (place_ids.conversation,))
        case 6:
            db.execute("DELETE FROM channels WHERE id = ?", (place_ids.channel,))
        case 7:
            db.execute(
                "INSERT INTO conversations (channel_id, thread, private) VALUES (?, 't2', TRUE) ON CONFLICT DO NOTHING",
                (place_ids.channel,),
            )


def check(db):
    workspace = places.workspace_id(db, "acme")
    for viewer in VIEWERS:
        place_ids = places.find(db, viewer.place)
        afresh = scope_of(
            viewer, places.stored_channels(db, workspace), workspace, place_ids.conversation if place_ids else 0
        )
        assert places.scope(db, viewer) == afresh


def step(db, rng):
    change(db, rng)
    check(db)
    if rng.random() < 0.1:
        raise UndoError


async def test_a_kept_scope_follows_every_change_and_rollback_in_each_store(memory, model, tmp_path):
    rng = random.Random(0)
    async with Memory.open(tmp_path / "second", model=model) as second:
        for _ in range(600):
            store = rng.choice((memory, second)).db
            with suppress(UndoError):
                await store.write(step, rng)
            await store.read(check)
