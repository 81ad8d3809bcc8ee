"""Random servers, and who can read what in them, found by trying every possible member.

It shares no code with the adapter's proof: permissions are the stand-in's, computed as Discord documents them.
"""

import itertools

from tests.standins.discord import world
from tests.standins.discord.world import CONNECT, HISTORY, MANAGE_THREADS, VIEW, Channel, Guild, Role, User

ROLES = 4
CHANNELS = 8
THREADS = 4


class RandomServer:
    def __init__(self, rng, discord, shard=0):
        self._rng, self._discord, self._bot = rng, discord, discord.bot
        # The last has no overwrite anywhere, and stands for every such member.
        self._people = [discord.owner, User("ana"), User("bo"), User("stranger")]
        self._roles = [Role(f"role{n}", self._bits(0.3) | self._admin(0.1)) for n in range(ROLES)]
        self._own_role = Role("bot", self._bits(0.7) | self._admin(0.2), self._bot)
        self.guild = guild = Guild(
            discord.owner, discord.guild_id(shard), roles=[*self._roles, self._own_role], obfuscates=rng.random() < 0.5
        )
        guild.members[self._bot] = [self._own_role]
        guild.everyone.permissions = self._bits(0.8) & ~MANAGE_THREADS | self._admin(0.02)
        self._channels, self._isolated = [], []
        for n in range(CHANNELS):
            kind = rng.choices([world.TEXT, world.VOICE, world.FORUM], [6, 1, 1])[0] if n else world.TEXT
            self._channels.append(Channel(f"c{n}", guild, kind, overwrites=self._overwrites(), nsfw=rng.random() < 0.1))
        guild.channels += [*self._channels, *(self._thread() for _ in range(THREADS))]
        self.conversations = [channel for channel in guild.channels if channel.type != world.FORUM]
        role_sets = [list(chosen) for n in range(ROLES + 1) for chosen in itertools.combinations(self._roles, n)]
        self._everyone = list(itertools.product(self._people, role_sets))

    def change_something(self):
        """Make one change, of which the bot learns as it would from Discord."""
        rng, discord = self._rng, self._discord
        match rng.randrange(5):
            case 0:
                discord.set_permissions(rng.choice(self.guild.roles), self._bits(0.5) | self._admin(0.05))
            case 1:
                discord.set_bot_roles(self.guild, [self._own_role, *rng.sample(self._roles, rng.randrange(2))])
            case 2:
                discord.restrict(rng.choice(self._channels), [rng.choice(self._roles)], bot=rng.random() < 0.7)
            case _:
                discord.update(rng.choice(self._channels), overwrites=self._overwrites())

    def present_in(self, here):
        """Every possible member, as a user and their roles, who can see a conversation."""
        return [(user, roles) for user, roles in self._everyone if here.allows(user, VIEW, roles)]

    def usable_by_all(self, here):
        """The conversations that may feed a post. A thread has its channel's audience, and a private one feeds none."""
        channel = _channel_of(here)
        # The bot knows nothing about a channel that it cannot see, so anyone may be there.
        members = self.present_in(channel) if channel.allows(self._bot) else self._everyone
        return {each for each in self._readable(members, here) if each.type != world.PRIVATE_THREAD} | self._own(here)

    def usable_by(self, member, here):
        """The conversations that may feed an answer which one member alone sees."""
        return self._readable([member], here) | self._own(here)

    def someone_at_home(self):
        """Give someone roles, or have them leave, unannounced. Return them, and what their DM may draw on."""
        user, roles = member = self._rng.choice(self._everyone)
        if user is not self.guild.owner and self._rng.random() < 0.2:
            self.guild.members.pop(user, None)
            return user, set()
        self.guild.members[user], self._discord.users[user.id] = roles, user
        return user, self._readable([member], None)

    def isolate_some(self):
        """Choose anew which channels are isolated, and return their ids."""
        self._isolated = self._rng.sample(self._channels, self._rng.randrange(3))
        return tuple(channel.id for channel in self._isolated)

    def _own(self, here):
        same_channel = (each for each in self.conversations if _channel_of(each) is _channel_of(here))
        return {here, *(each for each in same_channel if each.type != world.PRIVATE_THREAD)}

    def _readable(self, members, here):
        of_age = here is not None and _channel_of(here).nsfw and here.allows(self._bot)
        return {
            each
            for each in self.conversations
            if each.allows(self._bot)
            and (_channel_of(each) not in self._isolated or (here and _channel_of(each) is _channel_of(here)))
            and (of_age or not _channel_of(each).nsfw)
            and all(
                each.allows(user, VIEW | HISTORY | (CONNECT if each.type == world.VOICE else 0), roles)
                for user, roles in members
            )
        }

    def _bits(self, chance):
        usual = sum(bit for bit in (VIEW, HISTORY, CONNECT) if self._rng.random() < chance)
        return usual | (MANAGE_THREADS if self._rng.random() < chance / 2 else 0)

    def _admin(self, chance):
        return world.ADMINISTRATOR if self._rng.random() < chance else 0

    def _overwrites(self):
        rng = self._rng
        # Real servers copy overwrites from a category, and then change a few.
        copied = rng.choice(self._channels).overwrites if self._channels and rng.random() < 0.5 else {}
        if not copied and rng.random() < 0.4:
            copied = {self.guild.everyone: (0, VIEW), rng.choice(self._roles): (VIEW, 0), self._bot: (VIEW, 0)}
        targets = rng.sample([*self.guild.roles, *self._people[:-1], self._bot], rng.randrange(4))
        return copied | {target: (self._bits(0.4), self._bits(0.3)) for target in targets}

    def _thread(self):
        parent = self._rng.choice([channel for channel in self._channels if channel.type != world.VOICE])
        private = parent.type == world.TEXT and self._rng.random() < 0.5
        members = [self._bot, *self._rng.sample(self._people, 2)]
        return Channel(
            "t", self.guild, world.PRIVATE_THREAD if private else world.PUBLIC_THREAD, parent, members=members
        )


def _channel_of(conversation):
    return conversation.parent if conversation.is_thread else conversation
