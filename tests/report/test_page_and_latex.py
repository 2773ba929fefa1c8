"""The committed report in a real browser, and its tables in LaTeX."""

import shutil
import subprocess
from pathlib import Path

import pytest

from mcnn.cli.main import main
from mcnn.report import fonts
from mcnn.report.drawing import shorten

REFERENCE = Path(__file__).parents[2] / "results" / "reference"


@pytest.mark.needs("chromium", "pdftotext")
def test_the_page_sent_alone(tmp_path):
    from playwright.sync_api import sync_playwright

    alone = Path(shutil.copy(REFERENCE / "index.html", tmp_path))
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.on("pageerror", lambda error: pytest.fail(str(error)))
        page.goto(alone.as_uri())
        opening = page.locator(".opening")
        assert all(
            text in opening.inner_text() for text in ("0.1313", "MCNN+", "HIVE-COTE 2", "Cui")
        )
        assert opening.bounding_box()["height"] < 600

        for name in ("table1.csv", "table1.tex", "figure4.pdf", "figure4.png"):
            with page.expect_download() as download:
                page.click(f"a[download='{name}']")
            assert Path(download.value.path()).read_bytes() == (REFERENCE / name).read_bytes()

        table = page.locator("h3:has-text('Table 1') ~ .scroll").first
        heading = table.get_by_text("MCNN+", exact=True)
        assert heading.bounding_box()["x"] < 600
        heading.click()
        column = heading.evaluate("cell => cell.cellIndex") + 1
        cells = table.locator(f"tbody >> nth=0 >> td:nth-child({column})").all_inner_texts()
        assert cells == sorted(cells)
        table.evaluate("frame => frame.scrollTop = 200")
        assert abs(table.locator("thead").bounding_box()["y"] - table.bounding_box()["y"]) < 2
        assert page.locator(".point[title^='Adiac']").count()

        page.pdf(path=tmp_path / "printed.pdf", prefer_css_page_size=True)
        page.set_viewport_size({"width": 390, "height": 800})
        page.locator("h3:has-text('Table 1') + .hint").wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.locator(".picture").first.click(position={"x": 5, "y": 5})
        assert page.locator("dialog img").bounding_box()["width"] > 700
    printed = subprocess.check_output(
        ["pdftotext", "-layout", tmp_path / "printed.pdf", "-"], text=True
    )
    assert any(
        {"Dataset", "CNN", "COTE", "FS"} < set(line.split()) for line in printed.splitlines()
    )


@pytest.mark.needs("pdflatex")
def test_every_table_compiles_whatever_the_names(tmp_path):
    names = ["a_b & 5% #1", r"$\x$ [y]|*~^{", "Ünï <é>", "步行 µ α→β"]
    rows = "".join(f"[{n}],0.1,0.2,0.{n},0.3\n" for n in range(3))
    (tmp_path / "errors.csv").write_text(f"dataset,{','.join(names)}\n{rows}", encoding="utf-8")
    assert not main(
        ["report", "--errors", str(tmp_path / "errors.csv"), "--out", str(tmp_path / "own")]
    )
    tables = [*REFERENCE.glob("*.tex"), *(tmp_path / "own").glob("*.tex")]
    body = "\n\n".join(path.read_text(encoding="utf-8") for path in tables)
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "all.tex").write_text(f"{start}\n{body}\\end{{document}}", encoding="utf-8")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "all.tex"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-600:]


def test_a_character_that_no_font_has_is_spelled_out(monkeypatch):
    monkeypatch.setattr(fonts, "_installed", list)
    monkeypatch.setattr(fonts, "_family_with", fonts._family_with.__wrapped__)
    assert shorten("é步") == "é<U+6B65>"
