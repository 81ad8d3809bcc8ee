import logging
import os
import re
import stat

import pytest
from hypothesis import given
from hypothesis import settings as budget
from hypothesis import strategies as st

from bot import env_file, settings
from memory import MnemobotError
from tests.support import ROOT

EXAMPLE = ROOT / ".env.example"
CLEAN = "DISCORD_TOKEN=abc.def\nMNEMOBOT_MODEL=modèle\nMNEMOBOT_QUIET_SECONDS=60\nOPENAI_API_KEY=k\n"


@pytest.fixture
def file(tmp_path):
    return tmp_path / ".env"


def load(file, content, **environ):
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return settings.load(environ, file)


def test_example_explains_every_setting_once_and_no_other():
    lines = EXAMPLE.read_text().splitlines()
    entries = {n: found[1] for n, line in enumerate(lines) if (found := re.match(r"(?:# )?([A-Z_]+)=", line))}
    assert sorted(entries.values()) == sorted(settings.NAMES)
    assert [name for n, name in entries.items() if n - 1 in entries or not re.match(r"# [^-]", lines[n - 1])] == []


def test_example_as_it_is_changes_nothing_and_each_of_its_values_is_valid(file, caplog):
    assert load(file, EXAMPLE.read_text()) == load(file, "")
    assert load(file, re.sub(r"(?m)^# ([A-Z_]+=)", r"\1", EXAMPLE.read_text())).backups
    assert [message.split()[0] for message in caplog.messages] == ["MNEMOBOT_CHROMA_URL"]


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\ufeff"),
        CLEAN.rstrip(),
        *(
            re.sub(r"(.+)=(.+)", form, CLEAN)
            for form in (r'\1="\2"', r"\1='\2'", r"\1=“\2”", r"export \1=\2", "  \\1 =\t\\2\u00a0", r"\1=\2 # why")
        ),
        *(CLEAN.replace("abc", f"{pasted}abc") for pasted in ("Bot ", "bot  ", "Bearer ", "\u200b")),
        CLEAN.replace("abc.def", '"Bot abc.def "'),
        "DISCORD_TOKEN=\n" + CLEAN,
    ],
)
def test_file_as_people_save_it_reads_like_a_clean_one(file, content, caplog):
    assert load(file, content) == load(file, CLEAN)
    assert load(file, content).discord_token == "abc.def"
    assert not caplog.records


def test_environment_wins_unless_it_is_empty(file):
    loaded = load(file, CLEAN, MNEMOBOT_MODEL="other", DISCORD_TOKEN=" ")
    assert (loaded.model, loaded.discord_token) == ("other", "abc.def")


def test_key_is_the_same_whether_or_not_docker_leaves_its_quotes_on(file):
    assert load(file, "", MNEMOBOT_DATA_KEY='"a b"').data_key == load(file, 'MNEMOBOT_DATA_KEY="a b"').data_key == "a b"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("DISCORD_BOT_TOKEN", "DISCORD_TOKEN"),
        ("discord_token", "DISCORD_TOKEN"),
        ("MNEMOBOT_DATAKEY", "MNEMOBOT_DATA_KEY"),
        ("MEMOBOT_MODEL", "MNEMOBOT_MODEL"),
        ("DATA_KEY", "MNEMOBOT_DATA_KEY"),
        ("OPEN_AI_API_KEY", "OPENAI_API_KEY"),
    ],
)
def test_misspelt_setting_gets_a_suggestion_without_its_value(file, caplog, written, meant):
    load(file, f"{written}=hunter2\nPOSTGRES_USER=me\n")
    assert caplog.messages == [f"{written} is not a setting, and is ignored. Did you mean {meant}?"]


def test_misspelling_in_the_environment_is_noticed_and_other_programs_settings_are_not(file, caplog):
    load(file, "", MNEMOBOT_COLOUR="red", DISCORD_TOKN="x", SLACK_WEBHOOK_URL="x", PATH="/bin")
    assert [message.split()[0] for message in caplog.messages] == ["DISCORD_TOKN", "MNEMOBOT_COLOUR"]


@pytest.mark.parametrize(
    "line",
    [
        "MNEMOBOT_DATA_KEY: hunter2",
        "MNEMOBOT_DATA_KEY:hunter2",
        'MNEMOBOT_DATA_KEY="hunter2',
        "set DISCORD_TOKEN=hunter2",
    ],
)
def test_line_that_fails_to_set_a_setting_is_named_and_not_shown(file, line):
    with pytest.raises(MnemobotError, match="Line 3 ") as raised:
        load(file, f"# Mine\n\n{line}\n")
    assert "hunter2" not in str(raised.value)


def test_stray_line_is_ignored_without_being_logged(file, caplog):
    caplog.set_level(logging.DEBUG)
    assert load(file, f"hunter2\n{CLEAN}").model
    assert "Line 1 " in caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize(
    "line",
    [
        "DISCORD_TOKEN=hunter2 and more",
        "MNEMOBOT_QUIET_SECONDS=hunter2",
        "OPENAI_BASE_URL=hunter2:11434",
        r'MNEMOBOT_DATA_DIR="C:\new\hunter2"',
        "MNEMOBOT_BACKUPS_KEPT=0",
    ],
)
def test_malformed_value_names_the_setting_and_the_cure_but_not_the_value(file, line):
    with pytest.raises(MnemobotError, match=f"^{line.split('=')[0]} is not valid: set it to a") as raised:
        load(file, line)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("name", ["MNEMOBOT_DAILY_TOKENS", "MNEMOBOT_QUIET_SECONDS", "MNEMOBOT_CONTEXT_TOKENS"])
def test_number_with_a_mark_between_its_thousands_is_refused(file, name):
    for written in ("200.000", "200,000", "1 000 000"):
        with pytest.raises(MnemobotError, match=f"{name} is not clear"):
            load(file, f"{name}={written}")
    assert load(file, "MNEMOBOT_QUIET_SECONDS=0.125").quiet_seconds == 0.125


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("DISCORD_TOKEN=hunter2\n\nDISCORD_TOKEN=", "Line 3 .* empties DISCORD_TOKEN again"),
        ("MNEMOBOT_DATA_KEY='a${hunter2}b'", "names no variable"),
        ('MNEMOBOT_DATA_KEY="hunter2\nDISCORD_TOKEN=a"', "takes the next lines"),
        ("MNEMOBOT_BACKUP_HOURS=6", "no effect without MNEMOBOT_BACKUP_DIR"),
        ("MNEMOBOT_MODEL=hunter2", "no effect without OPENAI_API_KEY or OPENAI_BASE_URL"),
    ],
)
def test_line_that_does_other_than_it_seems_to_is_warned_of(file, caplog, content, told):
    load(file, content)
    assert (bool(re.search(told, caplog.text)), "hunter2" in caplog.text) == (True, False)


def test_file_that_notepad_renamed_is_noticed(file, caplog):
    file.with_name(".env.txt").write_text(CLEAN)
    assert (settings.load({}, file).model, "rename it to .env" in caplog.text) == (None, True)


def test_update_keeps_every_other_line_and_makes_the_file_private(file):
    file.write_text("# Mine\r\nOTHER='a\nb'\n\nexport DISCORD_TOKEN=old # prod\nnot a setting\nLAST=1", "utf-16")
    file.chmod(0o644)
    env_file.update(file, {"DISCORD_TOKEN": "new", "MNEMOBOT_MODEL": "m", "OPENAI_API_KEY": ""})
    expected = "# Mine\nOTHER='a\nb'\n\nexport DISCORD_TOKEN=new # prod\nnot a setting\nLAST=1\nMNEMOBOT_MODEL=m\n"
    assert file.read_text() == expected
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="only root can give a file away")
def test_update_by_root_leaves_the_file_to_its_owner(file):
    file.touch()
    os.chown(file, 10001, 10002)
    env_file.update(file, {"MNEMOBOT_MODEL": "m"})
    assert (file.stat().st_uid, file.stat().st_gid) == (10001, 10002)


@budget(derandomize=True, max_examples=60, deadline=None)
@given(st.text("ab #'\"\\$=é", min_size=1))
def test_any_value_reads_back_as_it_was_written(tmp_path_factory, value):
    file = tmp_path_factory.mktemp("env") / ".env"
    env_file.update(file, {"NAME": value, "NEXT": "it's"})
    assert env_file.read(file, ()) == {"NAME": value, "NEXT": "it's"}
