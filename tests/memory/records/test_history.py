import random
from datetime import UTC, datetime, timedelta

from memory.records.entries import Place
from memory.records.facts import About, Change, Claim, Evidence, Fact, Subject, Trigger, holding
from memory.records.history import validities

START = datetime(2025, 1, 1, tzinfo=UTC)


def day(number):
    return START + timedelta(days=number)


def any_version(pick, number):
    time = day(pick.randrange(30))
    repeats = tuple(Evidence(n, "", "", time + timedelta(days=pick.randrange(9))) for n in range(pick.randrange(3)))
    until = pick.choice([None, None, time + timedelta(days=pick.randrange(9, 15))])
    subject, change = Subject(About.THING, "billing"), pick.choice([*Change, Change.SET])
    claim = Claim(subject, "owner", pick.choice("abc"), "u", time, repeats, change, 1, until, pick.random() < 0.1)
    return Fact(number, claim, Place("w", "c"), 1, day(99), Trigger.COMMAND)


def test_validities_agree_with_what_held_on_every_day_in_any_order_of_learning():
    pick = random.Random(3)
    for _ in range(300):
        versions = [any_version(pick, number) for number in range(pick.randrange(1, 7))]
        story = validities(pick.sample(versions, len(versions)), day(60))
        for noon in (day(number + 0.5) for number in range(50)):
            told = [each.fact.claim.value for each in story if each.touches(noon.timestamp(), noon.timestamp() + 1)]
            assert sorted(told) == sorted(fact.claim.value for fact in holding(versions, noon, now=day(60)))
