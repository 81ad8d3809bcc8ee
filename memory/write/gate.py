"""The one gate that every write passes."""

from dataclasses import replace

from memory.facts import About, Change, Claim, Evidence, Outcome, Subject, Verdict
from memory.records import Role
from memory.secrets import MASK, mask_secrets
from memory.write.keys import is_list, normalise
from memory.write.proposals import Proposal

MAX_VALUE_CHARS = 300


def judge_command(claim: Claim, *, in_dm: bool) -> Verdict:
    """Judge a value that someone typed in a command, which needs no evidence."""
    claim = replace(claim, key=normalise(claim.key), value=" ".join(claim.value.split()))
    if MASK in mask_secrets(claim.value):
        return Verdict(claim, Outcome.REJECTED, "credential", redact=True)
    if not claim.key or not claim.value or len(claim.value) > MAX_VALUE_CHARS:
        return Verdict(claim, Outcome.REJECTED, "empty or too long")
    return Verdict(claim, Outcome.ACCEPTED)


def judge(proposal: Proposal) -> Verdict:
    """Judge what a model proposed."""
    message = proposal.messages[-1]
    ids = {About.PERSON: message.author, About.CHANNEL: message.place.channel, About.WORKSPACE: message.place.workspace}
    subject = Subject(proposal.about, ids.get(proposal.about, proposal.name.casefold()))
    change = Change.ADD if proposal.change is Change.SET and is_list(proposal.key) else proposal.change
    evidence = (Evidence(message.id, message.message_id, message.text, message.time),)
    claim = Claim(subject, proposal.key, proposal.value, message.author, message.time, evidence, change)
    verdict = judge_command(replace(claim, by_admin=message.by_admin), in_dm=False)
    if message.role is not Role.PERSON or proposal.value.casefold() not in message.text.casefold():
        return replace(verdict, outcome=Outcome.REJECTED, reason="not in the message")
    return verdict
