"""The manual's links resolve, its tutorial does what it says, and its example is the real one."""

import csv
import re
import shlex
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from support import ROOT, command

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
LANDER = ROOT / "examples/lander"


class Block(NamedTuple):
    """A fenced block of a page."""

    language: str
    text: str
    heading: str  # of its section
    introduction: str  # the paragraph before it


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def blocks_of(page):
    tokens = tokens_of(page)
    heading = ""
    paragraph = ""
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            heading = tokens[index + 1].content
        elif token.type == "paragraph_open":
            paragraph = tokens[index + 1].content
        elif token.type == "fence":
            yield Block(token.info, token.content, heading, paragraph)
            paragraph = ""


def anchors_of(page):
    """Yield each heading's anchor, as GitHub makes it."""
    tokens = tokens_of(page)
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            heading = tokens[index + 1].content.lower()
            yield re.sub(r"[^\w\- ]", "", heading).replace(" ", "-")


def links_of(page):
    for token in tokens_of(page):
        for child in token.children or ():
            if child.type == "link_open":
                yield child.attrs["href"]
            elif child.type == "image":
                yield child.attrs["src"]


def target_of(page, link):
    """Return the file that a relative link leads to."""
    path = unquote(urlsplit(link).path)
    if not path:
        return page
    return (page.parent / path).resolve()


def broken_links(page):
    broken = []
    for link in links_of(page):
        parts = urlsplit(link)
        if parts.scheme:
            continue
        target = target_of(page, link)
        if not target.exists():
            broken.append(link)
            continue
        if parts.fragment and unquote(parts.fragment) not in anchors_of(target):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_and_anchor_resolves(page):
    assert broken_links(page) == []


def test_a_missing_file_picture_or_anchor_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `a/B-v0`'s part\n\n[a](#the-ab-v0s-part) [b](page.md#gone) ![c](gone.png)\n\n"
        "| Table |\n|---|\n| [d](gone.md) |\n"
    )
    assert broken_links(page) == ["page.md#gone", "gone.png", "gone.md"]


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    linked = {target_of(readme, link) for link in links_of(readme)}
    assert [page.name for page in others if page.resolve() not in linked] == []


def run_commands(block, folder):
    """Run a block's commands as they stand, and return all that they print."""
    printed = ""
    for line in block.text.replace("\\\n", "").splitlines():
        program, *words = shlex.split(line, comments=True)
        assert program == "evadebench"
        status = 0
        if line.endswith("# exits with 1"):
            status = 1
        done = command(*words, status=status, cwd=folder)
        printed += done.stdout + done.stderr
    return printed


def shows(printed, claimed):
    """Whether the `claimed` lines were printed, with "..." standing for a line's rest."""
    parts = [re.escape(part) for part in claimed.split("...")]
    return bool(re.search(".*".join(parts), printed))


def runs_of(campaign, policy):
    with (campaign / "runs.csv").open(encoding="utf-8-sig", newline="") as file:
        return [run for run in csv.DictReader(file) if run["policy"] == policy]


def mean_flares(runs):
    return sum(float(run["flares_used"]) for run in runs) / len(runs)


def test_the_tutorial_does_what_it_says(tmp_path):
    printed = ""
    for block in blocks_of(DOCS / "tutorial.md"):
        if block.heading == "1. Install":
            continue
        if block.language == "sh":
            printed = run_commands(block, tmp_path)
        elif block.language == "text":
            assert shows(printed, block.text), f"{block.heading} printed:\n{printed}"
        else:
            (name,) = re.findall(r"Save\s+\w+\s+as\s+`(.+)`:$", block.introduction)
            (tmp_path / name).write_text(block.text)

    # What it says in words.
    assert (tmp_path / "head-on.png").read_bytes().startswith(b"\x89PNG")
    assert "flares = 4" in (tmp_path / "full.toml").read_text("utf-8")
    assert "evadebench run" in (tmp_path / "compare/report.html").read_text("utf-8")
    trained = runs_of(tmp_path / "score", "policy.onnx")
    outcomes = [run["outcome"] for run in trained]
    assert outcomes.count("escaped") > len(outcomes) / 2
    assert mean_flares(trained) < mean_flares(runs_of(tmp_path / "compare", "mine.py:policy"))


def lander_listings():
    """Return the blocks that build the lander, which are those of the numbered steps."""
    blocks = blocks_of(DOCS / "own-engagement.md")
    return [block for block in blocks if block.heading[0].isdigit()]


def test_the_page_on_engagements_lists_the_lander_s_code_whole_and_verbatim():
    source = (LANDER / "lander/__init__.py").read_text("utf-8")
    listings = [block.text for block in lander_listings() if block.language == "python"]
    for listing in listings:
        assert listing in source
    assert "".join(listings).split() == source.split()


def test_the_page_on_engagements_lists_the_lander_s_other_files_verbatim():
    files = [path.read_text("utf-8") for path in LANDER.rglob("*.toml")]
    listings = [block.text for block in lander_listings() if block.language != "python"]
    assert sorted(listings) == sorted(files)
