import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_reference_is_up_to_date():
    script = runpy.run_path(ROOT / "docs" / "reference.py")
    assert script["build"]() == script["PATH"].read_text(encoding="utf-8"), "run docs/reference.py"


def test_a_figure_that_links_to_its_method_is_the_one_there():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for text, target in re.findall(r"\[(\d[^]]*)]\(([\w./-]+\.md)", page.read_text("utf-8")):
            figures = re.findall(r"\d[\d.,]*\d", text)
            source = (page.parent / target).read_text("utf-8")
            assert all(figure in source for figure in figures), (page.name, text, target)


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(
            r"]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")
        ):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), flags=re.MULTILINE)
                assert anchor in [h.lower().replace(" ", "-") for h in headings], (
                    page.name,
                    anchor,
                )
