"""A loopback stand-in for Discord: its REST API, its gateway, and people to drive it.

async with DiscordServer() as discord:  # Point a bot at discord.token, .api_url and .gateway_url, or at .env.
    await discord.wait_until_connected()
    ana = discord.user("Ana")
    discord.mention(ana, discord.general, "hello")
    post = await discord.wait_for_post(discord.general)
    answer = await discord.slash(ana, discord.general, "memory show")
"""

from tests.standins.discord.server import DiscordServer

__all__ = ["DiscordServer"]
