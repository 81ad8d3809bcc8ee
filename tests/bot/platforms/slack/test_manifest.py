import re

from scripts.write_slack_manifest import manifest
from tests.standins.slack.state import shipped_manifest
from tests.support import ROOT


def test_shipped_manifest_is_current():
    assert shipped_manifest() == manifest(), "run: python -m scripts.write_slack_manifest"


def test_manifest_keeps_within_slacks_limits():
    features = manifest()["features"]
    for command in features["slash_commands"]:
        assert re.fullmatch(r"/[a-z-]{1,31}", command["command"])
        assert 0 < len(command["description"]) <= 2000
        assert len(command["usage_hint"]) <= 1000
    for shortcut in features["shortcuts"]:
        assert 0 < len(shortcut["name"]) <= 24
        assert 0 < len(shortcut["description"]) <= 150


def test_docs_give_a_reason_for_exactly_the_scopes_asked_for():
    page = (ROOT / "docs/running/slack.md").read_text(encoding="utf-8")
    cells = re.findall(r"^\| (`[^|]+) \|", page, re.MULTILINE)
    documented = {scope for cell in cells for scope in re.findall(r"`(\w+:\w+|commands)`", cell)}
    assert documented == set(manifest()["oauth_config"]["scopes"]["bot"])
