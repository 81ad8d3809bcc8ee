"""The manual and the source point only at what exists."""

import re
from pathlib import Path

import pytest

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SOURCE_FOLDERS = ("bot", "memory", "benchmarks", "tests", "scripts", "deploy")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page: Path) -> set[str]:
    """The anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link: str, start: Path) -> bool:
    path, _, anchor = link.partition("#")
    target = start.parent / path if path else start
    return target.exists() and (not anchor or anchor in anchors(target))


@each_page
def test_every_relative_link_and_anchor_exists(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(link, page)] == []


@each_page
def test_every_source_path_in_backticks_exists(page):
    paths = re.findall(rf"`((?:{'|'.join(SOURCE_FOLDERS)})/[\w./-]*)[` ]", prose(page))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_every_page_that_the_source_names_exists():
    files = [ROOT / name for name in (".env.example", "compose.yaml", "Dockerfile", "pyproject.toml")]
    files += [file for folder in ("scripts", "deploy") for file in (ROOT / folder).iterdir() if file.is_file()]
    files += [file for folder in SOURCE_FOLDERS for file in (ROOT / folder).rglob("*.py")]
    named = {
        link
        for file in files
        for link in re.findall(r"(?<![\w/])docs/[\w/-]+\.md(?:#[\w-]+)?", file.read_text(encoding="utf-8"))
    }
    assert named
    assert [link for link in sorted(named) if not leads_somewhere(link, ROOT / "README.md")] == []
