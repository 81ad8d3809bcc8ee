"""The operator's settings, from the environment or `.env`."""

import logging
import os
import re
from collections.abc import Iterator, Mapping
from datetime import timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import unquote, urlsplit

from platformdirs import user_data_path
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo

from bot import env_file
from bot.platforms.registry import PLATFORM_NAMES, PlatformSettings, Shard
from bot.setting_types import Token, WebAddress
from memory import MnemobotError, ModelSettings
from memory.api.backups import Schedule, database_name
from memory.budgets import Limits
from memory.records.episodes import DEFAULT_QUIET_SECONDS
from memory.records.storage import DATABASE_FILE, Keys

log = logging.getLogger(__name__)

_PREFIXES = ("MNEMOBOT_", "OPENAI_", *(f"{name.upper()}_" for name in PLATFORM_NAMES))
_QUOTES = ('""', "''", "“”", "‘’")
_SCHEME = re.compile(r"^(bot|bearer)\s+", re.IGNORECASE)
_LIKENESS = 0.8
_NUMBERS = (int, float, int | None, float | None)
# 200.000 is two hundred in one country, and two hundred thousand in another.
_GROUPED = re.compile(r"\+?[1-9]\d{0,2}(?:[.,'’\s]\d{3})+")
# In a database's URL, however it is spelt otherwise.
_PASSWORDS = re.compile(r"://[^:@/]*:(.+)@|password=([^&]+)")
_MODEL_SERVER = ("OPENAI_API_KEY", "OPENAI_BASE_URL")
# Each of these has no effect without one of the others.
_NEEDS = {
    "MNEMOBOT_MODEL": _MODEL_SERVER,
    "MNEMOBOT_BACKGROUND_MODEL": _MODEL_SERVER,
    "MNEMOBOT_BACKUP_HOURS": ("MNEMOBOT_BACKUP_DIR",),
    "MNEMOBOT_BACKUPS_KEPT": ("MNEMOBOT_BACKUP_DIR",),
    "MNEMOBOT_ALLOW_UNENCRYPTED_DATABASE": ("MNEMOBOT_DATABASE_URL",),
}


def _listening_address(text: str) -> tuple[str, int]:
    """Read a port, or a host and a port. With no host, only this machine can connect."""
    parts = urlsplit(f"//:{text}" if text.isdecimal() else f"//{text.removeprefix('http://')}")
    if not parts.port or parts.path.strip("/"):
        raise ValueError
    return parts.hostname or "127.0.0.1", parts.port


def _origin(url: str | None) -> str:
    """Write a site's address as a browser names it in `Origin`."""
    parts = urlsplit((url or "").lower())
    if parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc:
        raise ValueError
    host = parts.netloc.removesuffix(":443" if parts.scheme == "https" else ":80")
    return f"{parts.scheme}://{host.encode('idna').decode()}"


def _of_shard(folder: Path, given: ValidationInfo) -> Path:
    """Give each shard that has a store of its own a folder too, so that all can share one `.env`."""
    shard: Shard = Shard() if given.data.get("database_url") else given.data.get("shard", Shard())
    # In double quotes, the \n of C:\new is a line break.
    if re.search(r"[\0-\x1f]", str(folder)):
        raise ValueError
    return shard.folder(expanded(folder))


def expanded(path: str | Path) -> Path:
    """Put the home folder in place of a leading `~`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 - pathlib's raises for an unknown user


_Folder = Annotated[Path, AfterValidator(_of_shard)]
_FOLDER = "a folder's path, in single quotes if it has backslashes"
_BUDGET = "a whole number of tokens, or 0 for no limit"


class Settings(PlatformSettings):
    """Each field's alias is its name in the environment, and its description says what a valid value is."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    api_key: Token = Field(None, alias="OPENAI_API_KEY")
    base_url: WebAddress = Field(None, alias="OPENAI_BASE_URL", repr=False)
    model: str | None = Field(None, alias="MNEMOBOT_MODEL")
    background_model: str | None = Field(None, alias="MNEMOBOT_BACKGROUND_MODEL")
    context_tokens: int | None = Field(
        None, alias="MNEMOBOT_CONTEXT_TOKENS", ge=2048, description="a whole number of tokens, 2048 or more"
    )
    timeout_seconds: float | None = Field(
        None, alias="MNEMOBOT_MODEL_TIMEOUT_SECONDS", gt=0, description="a number of seconds, such as 120"
    )
    embedder: str | None = Field(None, alias="MNEMOBOT_EMBEDDER")
    chroma_url: WebAddress = Field(None, alias="MNEMOBOT_CHROMA_URL", repr=False)
    # Before the folders, whose paths depend on it.
    database_url: str | None = Field(
        None,
        alias="MNEMOBOT_DATABASE_URL",
        pattern="^postgres(ql)?://",
        repr=False,
        description="a URL such as postgresql://USER:PASSWORD@HOST:5432/DATABASE",
    )
    data_dir: _Folder = Field(
        default_factory=lambda: user_data_path("mnemobot", appauthor=False),
        validate_default=True,
        alias="MNEMOBOT_DATA_DIR",
        description=_FOLDER,
    )
    allow_unencrypted_database: bool = Field(
        False, alias="MNEMOBOT_ALLOW_UNENCRYPTED_DATABASE", description="true or false"
    )
    data_key: str | None = Field(None, alias="MNEMOBOT_DATA_KEY", repr=False)
    old_data_key: str | None = Field(None, alias="MNEMOBOT_OLD_DATA_KEY", repr=False)
    backup_dir: _Folder | None = Field(None, alias="MNEMOBOT_BACKUP_DIR", description=_FOLDER)
    backup_hours: float = Field(
        24, alias="MNEMOBOT_BACKUP_HOURS", gt=0, le=24 * 366, description="a number of hours, such as 24"
    )
    backups_kept: int = Field(7, alias="MNEMOBOT_BACKUPS_KEPT", ge=1, description="a whole number, 1 or more")
    quiet_seconds: float = Field(
        DEFAULT_QUIET_SECONDS, alias="MNEMOBOT_QUIET_SECONDS", ge=0, description="a number of seconds, such as 900"
    )
    sweep_hours: float = Field(
        24, alias="MNEMOBOT_SWEEP_HOURS", gt=0, le=24, description="a number of hours up to 24, such as 1"
    )
    second_process: bool = Field(True, alias="MNEMOBOT_SECOND_PROCESS", description="true or false")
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
    web_address: Annotated[tuple[str, int] | None, BeforeValidator(_listening_address)] = Field(
        None, alias="MNEMOBOT_WEB_ADDRESS", description="a port such as 8765, or a host and port such as 0.0.0.0:8765"
    )
    web_url: Annotated[WebAddress, AfterValidator(_origin)] = Field(
        None, alias="MNEMOBOT_WEB_URL", description="an address with no path, such as https://memory.example.org"
    )

    def require_own_store(self) -> None:
        """Refuse to begin an empty store beside those of another number of shards."""
        if not self.database_url:
            self.shard.require_own_store(self.shard.root(self.data_dir))

    def require_key_acknowledged(self) -> None:
        """Refuse a key that would seem to encrypt PostgreSQL."""
        self.keys.require_acknowledged(self.database_url, acknowledged=self.allow_unencrypted_database)

    @property
    def stored_shard(self) -> Shard:
        """The shard whose workspaces the store has. A database has those of all."""
        return Shard() if self.database_url else self.shard

    @property
    def store(self) -> Path:
        return self.data_dir / DATABASE_FILE

    @property
    def sqlite_stores(self) -> list[Path]:
        """The files of one process and of any shards that are in the data folder."""
        return [*self.data_dir.glob(DATABASE_FILE), *sorted(self.data_dir.glob(f"shard-*-of-*/{DATABASE_FILE}"))]

    @property
    def store_name(self) -> str:
        """Where the memory is, for the operator."""
        return database_name(self.database_url) if self.database_url else str(self.data_dir)

    @property
    def web_base(self) -> str | None:
        """The address that the console's links carry, if it is served."""
        if self.web_address is None:
            return None
        host, port = self.web_address
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        return self.web_url or _origin(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")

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
        passwords = [found[1] or found[2] for found in _PASSWORDS.finditer(self.database_url or "")]
        return [str(value) for value in (*hidden.values(), *passwords, *map(unquote, passwords)) if value]

    @property
    def budgets(self) -> Limits:
        return Limits(self.daily_tokens, self.workspace_daily_tokens, self.member_daily_tokens)

    @property
    def chat_model(self) -> ModelSettings:
        return ModelSettings(
            self.api_key, self.base_url, self.model, self.background_model, self.context_tokens, self.timeout_seconds
        )


NAMES = {str(field.alias): field for field in Settings.model_fields.values()}


def load(environ: Mapping[str, str] = os.environ, file: Path = env_file.ENV_FILE) -> Settings:
    """Read the settings, and warn of any that is ignored."""
    values = given(environ, file)
    for warning in (*misspellings(values), *without_effect(values)):
        log.warning("%s", warning)
    return parse(values)


def given(environ: Mapping[str, str] = os.environ, file: Path = env_file.ENV_FILE) -> dict[str, str]:
    """Gather the values, known or not. The environment wins over the file, and an empty value is the same as none."""
    exported = [(name, value) for name, value in environ.items() if name.startswith(_PREFIXES)]
    pairs = ((name, cleaned(name, value)) for name, value in [*env_file.read(file, NAMES).items(), *exported])
    return {name: value for name, value in pairs if value}


def cleaned(name: str, value: str) -> str:
    """Drop what is pasted along with a value: spaces, quotes that no parser took off, and a token's scheme."""
    value = value.strip()
    if len(value) > 1 and value[0] + value[-1] in _QUOTES:
        value = value[1:-1].strip()
    return _SCHEME.sub("", value) if name.endswith(("_TOKEN", "_API_KEY")) else value


def parse(values: Mapping[str, str]) -> Settings:
    """Validate the known values."""
    known = {name: cleaned(name, value) for name, value in values.items() if name in NAMES}
    for name, value in known.items():
        if NAMES[name].annotation in _NUMBERS and _GROUPED.fullmatch(value):
            raise MnemobotError(
                f"{name} is not clear: write it with no mark between its thousands, as in 200000 or 1.5."
            )
    try:
        return Settings.model_validate({name: value for name, value in known.items() if value})
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        # The value is not shown, since it may be a secret in the wrong place.
        raise MnemobotError(f"{name} is not valid: set it to {NAMES[name].description or 'another value'}.") from None


def without_effect(values: Mapping[str, str]) -> Iterator[str]:
    """Describe the settings that need another, which is not set, or that another overrules."""
    for name, needed in _NEEDS.items():
        if name in values and not values.keys() & needed:
            yield f"{name} has no effect without {' or '.join(needed)}."
    if {"MNEMOBOT_CHROMA_URL", "MNEMOBOT_DATABASE_URL"} <= values.keys():
        yield "MNEMOBOT_CHROMA_URL is ignored, since with MNEMOBOT_DATABASE_URL the vectors are in PostgreSQL."


def misspellings(values: Mapping[str, str]) -> Iterator[str]:
    """Describe the names that look meant for mnemobot, and are no setting."""
    unset = [name for name in NAMES if name not in values]
    for name in sorted(values.keys() - NAMES):
        ours = name.upper().startswith("MNEMOBOT_")
        bare = f"MNEMOBOT_{name.upper()}"
        near = [bare] if bare in unset else get_close_matches(name.upper(), NAMES if ours else unset, 1, _LIKENESS)
        if near:
            yield f"{name} is not a setting, and is ignored. Did you mean {near[0]}?"
        elif ours:
            yield f"{name} is not a setting, and is ignored. .env.example lists those that there are."
