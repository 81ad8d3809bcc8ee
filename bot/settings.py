"""The operator's settings, from the environment or `.env`."""

import difflib
import io
import json
import logging
import os
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from dotenv import dotenv_values
from platformdirs import user_data_path
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo

from bot.shards import Shard
from memory import MnemobotError, ModelSettings
from memory.backups import Schedule
from memory.memory import DATABASE_FILE, DEFAULT_QUIET_SECONDS
from memory.meter import Limits
from memory.store.encryption import Keys

log = logging.getLogger(__name__)

ENV_FILE = Path(".env")


def _token(text: str) -> str:
    """Drop the scheme that gets copied along from documentation."""
    token = text.removeprefix("Bot ").removeprefix("Bearer ").strip()
    if not (token.isascii() and token.isprintable()) or " " in token:
        raise ValueError
    return token


def _address(*schemes: str) -> AfterValidator:
    def check(url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in schemes or not parts.hostname or parts.port == 0:
            raise ValueError
        return url

    return AfterValidator(check)


def _listening_address(text: str) -> tuple[str, int]:
    """Read a port, or a host and a port. With no host, only this machine can connect."""
    parts = urlsplit(f"//:{text}" if text.isdecimal() else f"//{text.removeprefix('http://')}")
    if not parts.port or parts.path.strip("/"):
        raise ValueError
    return parts.hostname or "127.0.0.1", parts.port


def _of_shard(folder: Path, given: ValidationInfo) -> Path:
    """Give each shard a folder of its own, so that all can share one `.env`."""
    shard: Shard = given.data.get("shard", Shard())
    return shard.folder(folder.expanduser())


_Token = Annotated[str, AfterValidator(_token)]
_WebAddress = Annotated[str, _address("http", "https")]
_SocketAddress = Annotated[str, _address("ws", "wss")]
_Folder = Annotated[Path, AfterValidator(_of_shard)]
_TOKEN = "a token, pasted whole and with no spaces"
_BUDGET = "a whole number of tokens, or 0 for no limit"
_WEB_ADDRESS = "an address that starts with http:// or https://"


class Settings(BaseModel):
    """Each field's alias is its name in the environment, and its description says what a valid value is."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    discord_token: _Token | None = Field(None, alias="DISCORD_TOKEN", description=_TOKEN, repr=False)
    slack_bot_token: _Token | None = Field(None, alias="SLACK_BOT_TOKEN", description=_TOKEN, repr=False)
    slack_app_token: _Token | None = Field(None, alias="SLACK_APP_TOKEN", description=_TOKEN, repr=False)
    api_key: _Token | None = Field(None, alias="OPENAI_API_KEY", description=_TOKEN, repr=False)
    base_url: _WebAddress | None = Field(None, alias="OPENAI_BASE_URL", description=_WEB_ADDRESS, repr=False)
    model: str | None = Field(None, alias="MNEMOBOT_MODEL")
    background_model: str | None = Field(None, alias="MNEMOBOT_BACKGROUND_MODEL")
    context_tokens: int | None = Field(
        None, alias="MNEMOBOT_CONTEXT_TOKENS", ge=2048, description="a whole number of tokens, 2048 or more"
    )
    embedder: str | None = Field(None, alias="MNEMOBOT_EMBEDDER")
    chroma_url: _WebAddress | None = Field(None, alias="MNEMOBOT_CHROMA_URL", description=_WEB_ADDRESS, repr=False)
    shard: Annotated[Shard, BeforeValidator(Shard.parse)] = Field(
        Shard(), alias="MNEMOBOT_DISCORD_SHARD", description="a shard's number from 0 and the count, such as 0/2 or 1/2"
    )
    data_dir: _Folder = Field(
        default_factory=lambda: user_data_path("mnemobot", appauthor=False),
        validate_default=True,
        alias="MNEMOBOT_DATA_DIR",
    )
    data_key: str | None = Field(None, alias="MNEMOBOT_DATA_KEY", repr=False)
    old_data_key: str | None = Field(None, alias="MNEMOBOT_OLD_DATA_KEY", repr=False)
    backup_dir: _Folder | None = Field(None, alias="MNEMOBOT_BACKUP_DIR")
    backup_hours: float = Field(
        24, alias="MNEMOBOT_BACKUP_HOURS", gt=0, le=24 * 366, description="a number of hours, such as 24"
    )
    backups_kept: int = Field(7, alias="MNEMOBOT_BACKUPS_KEPT", ge=1, description="a whole number, 1 or more")
    quiet_seconds: float = Field(
        DEFAULT_QUIET_SECONDS, alias="MNEMOBOT_QUIET_SECONDS", ge=0, description="a number of seconds, such as 900"
    )
    daily_tokens: int = Field(0, alias="MNEMOBOT_DAILY_TOKENS", ge=0, description=_BUDGET)
    workspace_daily_tokens: int = Field(0, alias="MNEMOBOT_WORKSPACE_DAILY_TOKENS", ge=0, description=_BUDGET)
    member_daily_tokens: int = Field(0, alias="MNEMOBOT_MEMBER_DAILY_TOKENS", ge=0, description=_BUDGET)
    member_replies_per_minute: int = Field(
        10, alias="MNEMOBOT_MEMBER_REPLIES_PER_MINUTE", ge=0, description="a whole number, or 0 for no limit"
    )
    log_level: Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"] | None, BeforeValidator(str.upper)] = Field(
        None, alias="MNEMOBOT_LOG_LEVEL", description="debug, info, warning or error"
    )
    health_address: Annotated[tuple[str, int] | None, BeforeValidator(_listening_address)] = Field(
        None,
        alias="MNEMOBOT_HEALTH_ADDRESS",
        description="a port such as 9464, or a host and port such as 0.0.0.0:9464",
    )
    discord_api_url: _WebAddress | None = Field(None, alias="MNEMOBOT_DISCORD_API_URL", description=_WEB_ADDRESS)
    discord_gateway_url: _SocketAddress | None = Field(
        None, alias="MNEMOBOT_DISCORD_GATEWAY_URL", description="an address that starts with ws:// or wss://"
    )
    slack_api_url: _WebAddress | None = Field(None, alias="MNEMOBOT_SLACK_API_URL", description=_WEB_ADDRESS)

    @property
    def store(self) -> Path:
        return self.data_dir / DATABASE_FILE

    @property
    def keys(self) -> Keys:
        return Keys(self.data_key, self.old_data_key)

    @property
    def backups(self) -> Schedule | None:
        if self.backup_dir is None:
            return None
        return Schedule(self.backup_dir, timedelta(hours=self.backup_hours), self.backups_kept)

    @property
    def secrets(self) -> list[str]:
        """The values that no log may show."""
        hidden = {name: value for name, value in self if not Settings.model_fields[name].repr}
        hidden["base_url"] = urlsplit(self.base_url or "").password
        hidden["chroma_url"] = urlsplit(self.chroma_url or "").password
        return [str(value) for value in hidden.values() if value]

    @property
    def budgets(self) -> Limits:
        return Limits(self.daily_tokens, self.workspace_daily_tokens, self.member_daily_tokens)

    @property
    def chat_model(self) -> ModelSettings:
        return ModelSettings(self.api_key, self.base_url, self.model, self.background_model, self.context_tokens)


NAMES = {str(field.alias): field for field in Settings.model_fields.values()}


def load(environ: Mapping[str, str] = os.environ, env_file: Path = ENV_FILE) -> Settings:
    """Read the settings. The environment wins over the file, and an empty value is the same as none."""
    saved = read_env_file(env_file)
    for name in {*saved, *(name for name in environ if name.startswith("MNEMOBOT_"))}.difference(NAMES):
        _suggest(name)
    given = {name: value.strip() for name, value in {**saved, **environ}.items() if name in NAMES and value.strip()}
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        # The value is not shown, since it may be a secret in the wrong place.
        raise MnemobotError(f"{name} is not valid: set it to {NAMES[name].description or 'another value'}.") from None


def read_env_file(path: Path) -> dict[str, str]:
    """Read a `.env` file, which need not exist."""
    try:
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data))
    except (FileNotFoundError, IsADirectoryError):
        return {}
    except OSError as error:
        raise MnemobotError(f"Cannot read {path} ({error.strerror}): give this user access to it.") from error
    except UnicodeDecodeError:
        raise MnemobotError(f"Cannot read {path} as text: save it as UTF-8.") from None
    return {name: value or "" for name, value in dotenv_values(stream=io.StringIO(text, newline=None)).items()}


def _suggest(name: str) -> None:
    near = difflib.get_close_matches(name.upper(), NAMES, n=1, cutoff=0.8)
    if near:
        log.warning("%s is not a setting, and is ignored. Did you mean %s?", name, near[0])
    elif name.startswith("MNEMOBOT_"):
        log.warning("%s is not a setting, and is ignored. .env.example lists those that there are.", name)
