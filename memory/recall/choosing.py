"""The second stage of recall: from candidates to a block, or to a page of results."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime

from memory.recall import ranking, trust
from memory.recall.candidates import Found, Pool
from memory.recall.current_values import standing
from memory.recall.earlier_questions import retelling, uninformative
from memory.recall.facts import ShownFact, facts_for, reach
from memory.recall.packing import Block, excerpt
from memory.records.audience import Scope
from memory.records.documents import citation_and_body
from memory.records.entries import Entry, Kind, Question
from memory.records.facts import About, Fact
from memory.records.results import Hit, Recalled
from memory.records.trust import is_doubted
from memory.store import endorsements, facts, pages, people, records, search
from memory.store.database import Db
from memory.store.search import Candidate, Filter
from memory.text.escaping import Labels, mark, neutralise
from memory.text.lines import Line, fact_text, people_of, said_line

# Shares of the space that is left when each is packed. What messages leave goes back to the others.
_FACTS_SHARE = 0.4
_PROFILE_SHARE = 0.2
_NOTES_SHARE = 0.35
_PAGE_SHARE = 0.45
# Where the messages alone would take more than this share of the budget, what was derived from messages gives way.
_CROWDED = 0.7
_CROWDED_FACTS_SHARE, _CROWDED_PROFILE_SHARE, _CROWDED_JOURNAL_SHARE = 0.15, 0.03, 0.11
# There it must also score this much, as any relevant fact about the person asked about does.
_DISPLACING = 0.65
_MOST_NOTES = 8
_POINTING_RECORDS = 3
# A summary brings in its messages unless the search has found so many of them.
_ENOUGH_SOURCES = 2
# Messages are loaded up to this many budgets, so that short ones can fill the last gaps.
_SHORTLIST_BUDGETS = 1.3
_FEWEST_SHORTLISTED = 8
# One text takes at most this share of the budget. So many of the best are cut to fit, where others are left out.
_LONGEST_SHARE = 0.6
_EXCERPTED = 2
_EXCERPT_SHARE = 0.2
_EXCERPT_CHARS = 120
# Brings the scores of other kinds, which run to about 1.4, onto the scale of messages' scores.
_NOTE_SCALE = 10


def block(db: Db, scope: Scope, question: Question, sought: Found) -> Recalled:
    """Pack the best of what a search finds into the question's budget."""
    reached, pool = reach(db, scope, question, sought), sought.whole()
    others, ranked = _rank(db, scope, pool, follow=True)
    longest, excerpt_chars = int(question.max_chars * _LONGEST_SHARE), int(question.max_chars * _EXCERPT_SHARE)
    best_notes = {id_: others[id_] for id_ in list(others)[:_MOST_NOTES] if id_ not in question.present}
    found = _hits(db, scope, _shortlist(ranked, question, longest) | best_notes)
    said = [hit for hit in found if hit.entry.id not in best_notes]
    notes = [hit for hit in found if hit.entry.id in best_notes]
    known = facts_for(db, scope, question, pool, reached, [hit.entry.id for hit in found])
    entries = [hit.entry for hit in found]
    marks = endorsements.marks_of(db, scope.workspace, [each.id for each in entries] + [k.fact.id for k in known.known])
    unproven = trust.contradicting(entries, [item.fact for item in known.known], marks)
    said, notes = (
        [hit for hit in hits if hit.entry.id not in unproven and not is_doubted(marks, hit.entry.id)]
        for hits in (said, notes)
    )
    writers = people.behind(db, entries)
    called = names_in(db, scope, entries, [item.fact for item in known.known], writers) | dict(question.names)
    who, zone = Labels(called), question.time.tzinfo

    def marked(line: Line) -> Line:
        reasons = marks.get(line.hit.entry.id)
        return line._replace(text=mark(reasons) + line.text) if reasons else line

    def lines(hits: Iterable[Hit], cut: int, limit: int = longest, cut_to: int = excerpt_chars) -> list[Line]:
        return [
            marked(
                said_line(
                    hit, text, who, zone, outdated=known.outdates(hit.entry), writers=writers.get(hit.entry.id, ())
                )
            )
            for place, hit in enumerate(hit for hit in hits if not known.misleads(hit.entry))
            if (text := hit.entry.text if len(hit.entry.text) <= limit else shortened(hit, cut_to) * (place < cut))
        ]

    def shortened(hit: Hit, chars: int) -> str:
        citation, text = citation_and_body(hit.entry.text) if hit.entry.kind is Kind.DOCUMENT else ("", hit.entry.text)
        return f"{citation} {excerpt(text, pool.terms, max(chars, _EXCERPT_CHARS))}".lstrip()

    def fact_line(item: ShownFact) -> Line:
        fact, most = item.fact, max(longest, _EXCERPT_CHARS)
        if len(fact.claim.value) > most:
            fact = replace(fact, claim=replace(fact.claim, value=excerpt(fact.claim.value, pool.terms, most)))
        return Line(item.hit, fact_text(fact, who, question.time, current=item.current, held=item.held))

    stated = [(item, marked(fact_line(item))) for item in known.known]
    packed = Block(question.max_chars)
    packed.fill((line for item, line in stated[:1] if item.relevant))
    # With no subject but a period or a channel, summaries tell more than the few messages that would fit.
    wanted_chars = sum(min(len(hit.entry.text), longest) for hit in said)
    crowded = bool(pool.query.terms) and wanted_chars > _CROWDED * question.max_chars
    pressing = (line for item, line in stated if item.relevant and (not crowded or _displaces(item.hit)))
    packed.fill(pressing, _CROWDED_FACTS_SHARE if crowded else _FACTS_SHARE)
    packed.fill((line for _, line in stated), _CROWDED_PROFILE_SHARE if crowded else _PROFILE_SHARE)
    packed.fill(_page_lines(db, scope, question, known.known), _PAGE_SHARE)
    foremost = [hit for hit in notes if not crowded or hit.entry.kind is Kind.DOCUMENT]
    packed.fill(lines(foremost, _MOST_NOTES, int(packed.space * _NOTES_SHARE) - _EXCERPT_CHARS), _NOTES_SHARE)
    if crowded and not foremost and notes and _displaces(notes[0]):
        most = int(packed.space * _CROWDED_JOURNAL_SHARE) - _EXCERPT_CHARS
        packed.fill(lines(notes[:1], 1, most, most))
    packed.fill(lines(said, _EXCERPTED))
    packed.fill([*(line for item, line in stated if item.relevant), *lines(notes, _MOST_NOTES)])
    if pool.records:
        packed.fill(line for _, line in stated)
    return packed.recalled(called)


def page(db: Db, scope: Scope, question: Question, sought: Found, wanted: slice) -> list[Hit]:
    """Cut a page from what a search finds of every kind, in one order."""
    reached, pool = reach(db, scope, question, sought), sought.whole()
    others, ranked = _rank(db, scope, pool, follow=False)
    in_pool = {row.id for row in pool.records}
    known = facts_for(db, scope, question, pool, reached, ()).known
    alone = others | {k.fact.id: dict(k.hit.signals) for k in known if k.relevant and k.fact.id in in_pool}
    scored = {id_: {name: value * _NOTE_SCALE for name, value in signals.items()} for id_, signals in alone.items()}
    scored |= ranked.explained(range(len(ranked.rows)))
    order = sorted(scored.keys() - question.present, key=lambda id_: (-sum(scored[id_].values()), -id_))
    return _hits(db, scope, {id_: scored[id_] for id_ in order[wanted]})


def ended_facts(db: Db, scope: Scope, ids: Collection[int], now: datetime) -> set[int]:
    """Return those of some records that are facts which neither hold nor start later."""
    listed = facts.get(db, ids, scope)
    held = standing(facts.of_subjects(db, scope, (fact.claim.subject for fact in listed)), now)
    return {fact.id for fact in listed} - {fact.id for fact in held}


def names_in(
    db: Db, scope: Scope, entries: Iterable[Entry], stated: Iterable[Fact], writers: Mapping[int, Mapping[str, str]]
) -> dict[str, str]:
    """Name each person in some records and facts, and behind summaries, by the latest name that may be known here."""
    called = {person: name for each in writers.values() for person, name in each.items()}
    called |= {each.author: each.author_name for each in sorted(entries, key=lambda each: each.time) if each.author}
    for fact in stated:
        for person in people_of(fact):
            called.setdefault(person, fact.speaker_name if person == fact.claim.speaker else "")
    return called | people.labels(db, scope, called)


def _displaces(hit: Hit) -> bool:
    """Tell whether a fact or a summary is worth more than the messages whose place it would take."""
    return hit.score >= _DISPLACING or "link" in hit.signals


def _page_lines(db: Db, scope: Scope, question: Question, known: Iterable[ShownFact]) -> list[Line]:
    """Give the page of the thing whose fact bears most on the question, unless a fact has changed since."""
    subjects = (item.fact.claim.subject for item in known if item.relevant)
    topic = next((subject.id for subject in subjects if subject.about is About.THING), None)
    lines = []
    for found in pages.best(db, pages.readable(db, scope, question.time, [topic])) if topic else ():
        entry = found.entry
        if not found.outdated and entry.id not in question.present:
            text = f"- Page on {found.topic}, as of {entry.time.astimezone(question.time.tzinfo).date()}: {entry.text}"
            lines.append(Line(Hit(entry, 1, {"page": 1}), neutralise(text)))
    return lines


def _rank(db: Db, scope: Scope, pool: Pool, *, follow: bool) -> tuple[dict[int, dict[str, float]], ranking.Ranked]:
    """Rank notes and messages. The best facts and summaries lend weight to their sources, which `follow` brings in."""
    others = ranking.rank_others(pool)
    notes = {row.id: signals for row, signals in others.items() if row.kind != Kind.FACT}
    matches = {id_: sum(signals.values()) for id_, signals in list(notes.items())[:_POINTING_RECORDS]}
    matches |= {row.id: sum(signals.values()) for row, signals in others.items() if row.kind == Kind.FACT}
    links, echoes = search.rested_on(db, matches) if matches else [], set[int]()
    if follow and links:
        pool, links, echoes = _with_sources(db, scope, pool, links, notes)
    lifts = trust.weights(endorsements.marks_of(db, scope.workspace, [row.id for row in pool.records]))
    for id_ in notes.keys() & lifts.keys():
        notes[id_]["trust"] = lifts[id_] * trust.STANDALONE_SHARE
    notes = dict(sorted(notes.items(), key=lambda pair: (pair[0] in echoes, -sum(pair[1].values()))))
    return notes, ranking.lifted(ranking.rank_messages(pool, _pointed(links, matches)), "trust", lifts)


def _with_sources(
    db: Db, scope: Scope, pool: Pool, links: list[tuple[int, int]], notes: Collection[int]
) -> tuple[Pool, list[tuple[int, int]], set[int]]:
    """Bring in the sources of facts and summaries, less earlier questions, and pick the summaries that retell those."""
    held = {row.id: row for row in pool.records}
    searched = _searched_already([(record, held[id_]) for record, id_ in links if record in notes and id_ in held])
    missing = sorted({source for record, source in links if record not in searched} - held.keys() - pool.query.own)
    sources = search.candidates(db, scope, missing, Filter((Kind.MESSAGE,))) if missing else []
    rows, echoes = pool.records + sources, set[int]()
    if idle := uninformative(pool.query, rows):
        echoes = retelling([link for link in links if link[0] in notes], idle, rows)
        links = [(record, id_) for record, id_ in links if not (record in echoes or (record in notes and id_ in idle))]
        wanted = {source for _, source in links}
        rows = pool.records + [row for row in sources if row.id in wanted]
    return replace(pool, records=rows) if sources else pool, links, echoes


def _searched_already(found: list[tuple[int, Candidate]]) -> set[int]:
    """Pick the summaries whose likeliest messages are in the pool, given each with each of its sources that is.

    Talk with the bot is still loaded whole, to tell whether it only retells questions.
    """
    counts = Counter(summary for summary, _ in found)
    with_bot = {summary for summary, row in found if row.by_bot or row.to_bot}
    return {summary for summary, count in counts.items() if count >= _ENOUGH_SOURCES} - with_bot


def _pointed(links: list[tuple[int, int]], matches: Mapping[int, float]) -> dict[int, float]:
    """A record with many sources says little for each."""
    sources: dict[int, list[int]] = {}
    for record, source in links:
        sources.setdefault(record, []).append(source)
    shares = sorted((matches[record] / len(ids) ** 0.5, id_) for record, ids in sources.items() for id_ in ids)
    return {id_: share for share, id_ in shares}


def _shortlist(ranked: ranking.Ranked, question: Question, longest: int) -> dict[int, dict[str, float]]:
    """Return the signals of the best messages, then of those worth most for their length, up to about the budget."""
    chosen, space = [], question.max_chars * _SHORTLIST_BUDGETS
    for number in dict.fromkeys((*ranked.by_score()[:_EXCERPTED], *ranked.for_parts, *ranked.by_worth())):
        row = ranked.rows[number]
        # The prompt has no use for what it holds already, or for the same question asked before.
        news = row.id not in question.present and row.text != question.text
        if news and ranked.worth_showing[number]:
            chosen.append(number)
            space -= len(row.text) if len(row.text) <= longest else _EXCERPT_CHARS
            if space < 0 and len(chosen) > _FEWEST_SHORTLISTED:
                break
    return ranked.explained(chosen)


def _hits(db: Db, scope: Scope, scored: Mapping[int, Mapping[str, float]]) -> list[Hit]:
    """Load records in the order given, leaving out any that were erased meanwhile."""
    entries = {entry.id: entry for entry in records.get(db, scored, scope) if entry.text} if scored else {}
    return [Hit(entries[id_], sum(signals.values()), signals) for id_, signals in scored.items() if id_ in entries]
