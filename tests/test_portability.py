import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_no_pattern_repeats_a_group_possessively():
    """Python 3.11.2, as in Debian 12, mismatches these and can loop for ever. Write (?>(?:x)*) instead."""
    sources = [file for package in ("bot", "memory") for file in (ROOT / package).rglob("*.py")]
    assert sources
    assert [
        file.name for file in sources if re.search(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+", file.read_text("utf-8"))
    ] == []
