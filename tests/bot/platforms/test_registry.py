import re
import subprocess
import sys

from bot.platforms.registry import PLATFORM_NAMES
from tests.support import ROOT

# A credential is hidden whichever platform it was pasted on, so the forms of all are in one list.
MAY_NAME_ANY = ("bot/platforms/registry.py", "memory/text/secrets.py")


def test_every_platforms_folder_is_in_the_registry():
    folders = {path.parent.name for path in ROOT.glob("bot/platforms/*/__init__.py")}
    assert folders == set(PLATFORM_NAMES)


def test_only_its_folder_and_the_registry_name_a_platform():
    modules = [path.relative_to(ROOT).as_posix() for top in ("bot", "memory") for path in (ROOT / top).rglob("*.py")]
    mentions = [
        f"{module}:{number}"
        for module in modules
        for number, line in enumerate((ROOT / module).read_text("utf-8").splitlines(), 1)
        for name in PLATFORM_NAMES
        if name in line.lower() and not module.startswith((f"bot/platforms/{name}/", *MAY_NAME_ANY))
    ]
    assert mentions == []


def test_registry_and_export_formats_load_no_platforms_library():
    code = "import sys, bot.cli.transfer, bot.cli.setup; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert "bot.platforms.registry" in loaded
    assert [module for module in loaded.split() if re.match("|".join(PLATFORM_NAMES), module)] == []
