"""The manual's examples run, page by page, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.M | re.S)


def examples(page):
    """Commands on the repository's own suites take minutes or hours, and are left out."""
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language != "sh":
            yield language, text
        elif "benchmarks/" not in text:
            yield from (("sh", line) for line in re.findall(r"pymoo-bn (.*)", text))


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda page: page.stem)
def test_examples_run(page, command):
    names = {}
    for language, text in examples(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif language == "yaml":
            Path("suite.yaml").write_text(text, encoding="utf-8")
        else:
            line, _, output = text.partition(" > ")
            Path(output or "printed").write_text(command(*shlex.split(line)).out, encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
