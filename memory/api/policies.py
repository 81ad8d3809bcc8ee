"""A workspace's settings, as its admins see and change them."""

import re
from collections.abc import Callable

from memory.api.base import Operations, Parts
from memory.api.memos import Memos
from memory.errors import MnemobotError, NotEntitledError
from memory.records.entries import Kind, Place, Viewer, Visibility
from memory.records.facts import About, Change
from memory.records.memos import MemoRequest
from memory.records.policy import Mode, Policy
from memory.records.rights import Rank
from memory.store import counts, places
from memory.text.secrets import storable

_MAX_QUIET_MINUTES = 24 * 60
_MAX_RETENTION_DAYS = 36_500
_NOT_FOR_APPOINTED = ("model", "retention-days", "add-admins", "remove-admins")
_MODEL_NAME = re.compile(r"[\w./:@+-]{1,100}", re.ASCII)


class Policies(Operations):
    """Only an admin may use these. None restores a setting's default, and every change is audited."""

    def __init__(self, parts: Parts, memos: Memos) -> None:
        super().__init__(parts)
        self._memos = memos

    async def of(self, viewer: Viewer) -> Policy:
        """Return the settings of the viewer's workspace."""
        viewer.rank.require(Rank.APPOINTED)
        return await self._parts.workspaces.policy(viewer.place.workspace)

    def require_right(self, viewer: Viewer, setting: str) -> None:
        """Refuse a viewer who may not change a setting, which is named as the audit names it."""
        viewer.rank.require(Rank.APPOINTED)
        if setting in _NOT_FOR_APPOINTED and viewer.rank is not Rank.ADMIN:
            raise NotEntitledError(
                f"An appointed admin cannot change {setting}: ask one of the workspace's own admins."
            )

    async def set_persona(self, viewer: Viewer, text: str | None) -> None:
        """Set the persona, which is a block so that it has a history. `viewer` is the one that the place shares."""
        self.require_right(viewer, "persona")
        wanted = MemoRequest(Kind.BLOCK, About.WORKSPACE, text or "", Change.RETRACT if text is None else Change.SET)
        verdict = await self._memos.set(viewer, wanted)
        if not verdict.kept:
            raise MnemobotError(f"Not saved: {verdict.reason}.")
        await self._audit_change(viewer, "persona")

    async def set_model(self, viewer: Viewer, name: str | None) -> None:
        """Choose the model, for which the operator pays."""
        self.require_right(viewer, "model")
        if not viewer.runs_a_community:
            raise NotEntitledError("In a DM, the bot's operator chooses the model.")
        if name is not None and (not _MODEL_NAME.fullmatch(name) or storable(name) != name):
            raise MnemobotError("That is no model's name: give it as the model server lists it, or default.")
        await self._set(viewer, "model", model=name)

    async def set_quiet_minutes(self, viewer: Viewer, minutes: float | None) -> None:
        """Choose how long a conversation must be quiet before it is summarised."""
        _check_range(minutes, "minutes", _MAX_QUIET_MINUTES)
        await self._set(viewer, "quiet-minutes", quiet_seconds=minutes and minutes * 60)

    async def retention_erases(self, viewer: Viewer, days: float | None) -> bool:
        """Tell whether a retention is shorter than today's, and so would erase at once."""
        _check_range(days, "days", _MAX_RETENTION_DAYS)
        held = (await self.of(viewer)).retention_days
        return days is not None and (not held or days < held)

    async def set_retention(self, viewer: Viewer, days: float | None) -> None:
        """Choose for how long the text of messages is kept."""
        _check_range(days, "days", _MAX_RETENTION_DAYS)
        await self._set(viewer, "retention-days", retention_days=days)

    async def set_learning(self, viewer: Viewer, *, unasked: bool) -> None:
        """Choose whether facts are learned that nobody asked to have remembered."""
        await self._set(viewer, "learn-unasked", learn_unasked=unasked)

    async def set_digest(self, viewer: Viewer, channel: str | None) -> None:
        """Choose the channel that is told of the writes that wait."""
        if channel == viewer.place.channel and viewer.place.visibility is Visibility.DM:
            raise MnemobotError("A digest goes to a channel, not to a DM: name one.")
        await self._set(viewer, "digest", digest_channel=channel)

    async def appoint(self, viewer: Viewer, group: str, *, appointed: bool) -> None:
        """Make the members of a role or user group appointed admins, or end that."""
        _refuse_everyone(viewer, group)
        setting = "add-admins" if appointed else "remove-admins"
        await self._list(viewer, setting, "admin_groups", group, add=appointed)
        await self._audit_change(viewer, setting)

    async def trust_group(self, viewer: Viewer, group: str, *, trusted: bool) -> None:
        """Have what the members of a role or user group say count for more, or end that."""
        _refuse_everyone(viewer, group)
        await self._trust(viewer, "trusted_groups", group, f"group:{group}", trusted=trusted)

    async def trust_channel(self, viewer: Viewer, channel: str, *, trusted: bool) -> None:
        """Have what is said in a channel or a category count for more, or end that."""
        if channel == viewer.place.channel and viewer.place.visibility is Visibility.DM:
            raise MnemobotError("A DM cannot be trusted: name a channel.")
        await self._trust(viewer, "trusted_channels", channel, f"trusted:{channel}", trusted=trusted)

    async def set_review_changes(self, viewer: Viewer, *, on: bool) -> None:
        """Choose whether an untrusted member's change to someone else's shared fact waits for an admin."""
        await self._switch(viewer, "review-changes", "review_changes", on=on)

    async def set_handover(self, viewer: Viewer, *, on: bool) -> None:
        """Choose whether someone who asks to be forgotten may leave their shared facts for an admin to adopt."""
        await self._switch(viewer, "handover", "handover", on=on)

    async def allow_integration(self, viewer: Viewer, integration: str, *, allowed: bool) -> None:
        """Store the posts of a bot or a webhook, or stop."""
        setting = "allow-integration" if allowed else "block-integration"
        await self._list(viewer, setting, "integrations", integration, add=allowed)
        await self._audit_change(viewer, setting)

    async def set_mode(self, viewer: Viewer, channel: str, mode: Mode | None) -> None:
        """Choose what is stored and answered in a channel or a category."""

        def change(policy: Policy) -> dict[str, object]:
            others = {key: held for key, held in policy.modes.items() if key != channel}
            return {"modes": others | ({channel: mode} if mode else {})}

        await self._update(viewer, "mode", change)
        await self._audit(viewer, f"set the mode {mode or 'default'} for", detail=f"channel:{channel}", wide=True)

    async def set_isolated(self, viewer: Viewer, channel: str, *, on: bool) -> None:
        """Keep all that a channel or category holds from the rest, or let it feed them again."""
        self.require_right(viewer, "isolated")
        if channel == viewer.place.channel and viewer.place.visibility is Visibility.DM:
            raise MnemobotError("A DM is private already. Name a channel to isolate.")
        if not on and channel not in (await self.of(viewer)).isolated:
            raise MnemobotError("That channel is not isolated by itself. If its category is, name the category.")

        def change(policy: Policy) -> dict[str, object]:
            others = tuple(each for each in policy.isolated if each != channel)
            return {"isolated": (*others, channel) if on else others}

        await self._update(viewer, "isolated", change)
        await self._audit(
            viewer, f"turned isolation {'on' if on else 'off'} for", detail=f"channel:{channel}", wide=True
        )

    async def isolated(self, viewer: Viewer) -> list[Place]:
        """List the isolated channels that the viewer can read on their platform."""
        policy = await self.of(viewer)
        readable = await self._db.read(lambda db: counts.channels(db, places.settings_scope(db, viewer)))
        return [place for place in readable if policy.isolates(place)]

    async def set_dm_questions(self, viewer: Viewer, *, on: bool) -> None:
        """Choose whether members may ask about this workspace from a DM that belongs to none."""
        if viewer.place.is_own_workspace:
            raise MnemobotError("Run that in the server that members are to ask about.")
        await self._set(viewer, "dm-questions", dm_questions=on)

    async def set_member_tokens(self, viewer: Viewer, *, on: bool) -> None:
        """Choose whether members may make tokens, and use those that they have made."""
        await self._switch(viewer, "tokens", "member_tokens", on=on)

    async def set_default_mode(self, viewer: Viewer, mode: Mode | None) -> None:
        """Choose the mode of the channels that have none of their own."""
        await self._set(viewer, "default-mode", default_mode=mode)

    async def set_dreaming(self, viewer: Viewer, *, on: bool) -> None:
        """Choose whether memory is tidied while idle."""
        await self._switch(viewer, "dreaming", "dreaming", on=on)

    async def _set(self, viewer: Viewer, setting: str, **values: object) -> None:
        await self._update(viewer, setting, lambda _: values)
        await self._audit_change(viewer, setting)

    async def _switch(self, viewer: Viewer, setting: str, field: str, *, on: bool) -> None:
        await self._update(viewer, setting, lambda _: {field: on})
        await self._audit(viewer, f"turned {setting} {'on' if on else 'off'}", wide=True)

    async def _list(self, viewer: Viewer, setting: str, field: str, member: str, *, add: bool) -> None:
        def change(policy: Policy) -> dict[str, object]:
            listed = getattr(policy, field)
            if not add and member not in listed:
                raise MnemobotError("That one is not on the list: /memory-admin config shows it.")
            others = tuple(each for each in listed if each != member)
            return {field: (*others, member) if add else others}

        await self._update(viewer, setting, change)

    async def _trust(self, viewer: Viewer, field: str, member: str, detail: str, *, trusted: bool) -> None:
        await self._list(viewer, "add-trusted" if trusted else "remove-trusted", field, member, add=trusted)
        await self._audit(viewer, "trusted" if trusted else "stopped trusting", detail=detail, wide=True)

    async def _update(self, viewer: Viewer, setting: str, change: Callable[[Policy], dict[str, object]]) -> None:
        self.require_right(viewer, setting)
        workspaces = self._parts.workspaces
        await workspaces.change_policy(viewer.place.workspace, lambda held: held.model_copy(update=change(held)))

    async def _audit_change(self, viewer: Viewer, setting: str) -> None:
        await self._audit(viewer, "changed the setting", detail=setting, wide=True)


def _refuse_everyone(viewer: Viewer, group: str) -> None:
    # A platform may give the role that everyone has the workspace's id.
    if group == viewer.place.workspace:
        raise MnemobotError("That role is everyone: pick a narrower one.")


def _check_range(number: float | None, unit: str, most: int) -> None:
    if number is not None and not 1 <= number <= most:
        raise MnemobotError(f"Give a number of {unit} from 1 to {most:,}, or default.")
