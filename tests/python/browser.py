"""A report in headless Chromium, and what must hold for every one."""

import io
import re
import shutil
from collections import Counter
from contextlib import contextmanager

from playwright.sync_api import sync_playwright
from pypdf import PdfReader

SCREEN = {"width": 1280, "height": 800}
WORDS_BEFORE_THE_FIGURE = """() => {
    const range = document.createRange();
    range.setStartBefore(document.querySelector("main"));
    range.setEndBefore(document.querySelector("img"));
    const contents = document.querySelector("nav").innerText;
    const texts = [...range.cloneContents().querySelectorAll("h1, p")];
    return [contents, ...texts.map((text) => text.textContent)].join(" ");
}"""

TABLES = """() => [...document.querySelectorAll("details.table:not(:has(.claims))")]
    .map((table) => [
        table.querySelector("summary").textContent,
        ...[...table.querySelectorAll("tr")].map((row) =>
            [...row.cells].map((cell) => cell.textContent)),
    ])"""
ESTIMATES = re.compile(r"(Estimate|Rate|Mean|RMSE|r|Largest difference)$|Held-out")


def chromium():
    """The system's, or else None, for the one that Playwright has installed."""
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def opened(folder):
    """The page of a run's report. It must log no error and make no request."""
    address, faults = (folder / "report.html").as_uri(), []

    def note_request(request):
        if not request.url.startswith((address, "data:", "blob:")):
            faults.append(request.url)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium())
        page = browser.new_page(viewport=SCREEN)
        page.on("request", note_request)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: line.type == "error" and faults.append(line))
        page.goto(address)
        page.wait_for_selector("#item-count:not(:empty)")
        yield page
    assert not faults, faults


def check_first_screen(page):
    for selector in (".answer", ".lead img"):
        box = page.locator(selector).bounding_box()
        assert 0 < box["y"] < box["y"] + box["height"] <= SCREEN["height"]
    assert len(page.evaluate(WORDS_BEFORE_THE_FIGURE).split()) <= 150
    assert page.locator(".claims .verdict").count() > 0
    captions = Counter(page.locator(".caption").all_text_contents())
    assert [caption for caption, n in captions.items() if n > 1] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= SCREEN["width"]
    assert not re.search(r"\b(NA|NaN|NULL)\b|[{}]", page.inner_text("#answer"))


def check_print(page):
    """Every row is in the PDF to its last cell, and no table is wider than the page."""
    rows = page.locator("details.table tr").all_text_contents()
    pages = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    printed = "".join("".join(each.extract_text() for each in pages).split())
    printed = printed.translate(
        {0xFB00: "ff", 0xFB01: "fi", 0xFB02: "fl", 0xFB03: "ffi"}
    )
    assert [row for row in rows if "".join(row.split()) not in printed] == []
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 800})
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate("document.documentElement.scrollWidth") <= 680
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    page.emulate_media(media="screen")
    page.set_viewport_size(SCREEN)


def check_intervals(page):
    """Each interval in a table holds the estimate in its row, in the same unit.
    Returns how many there are."""
    checked = 0
    for caption, header, *rows in page.evaluate(TABLES):
        for at, name in enumerate(header):
            if "95% CI" not in name:
                continue
            subject = max(
                i for i, each in enumerate(header[:at]) if ESTIMATES.match(each)
            )
            for row in (row for row in rows if row[at].startswith("[")):
                texts = [*row[at].strip("[]").split(", "), row[subject]]
                low, high, estimate = (float(re.sub("[%,]", "", x)) for x in texts)
                rounding = 10 ** -len(texts[2].rstrip("%").partition(".")[2])
                assert low - rounding <= estimate <= high + rounding, (caption, row)
                assert len({"%" in text for text in texts}) == 1, (caption, row)
                checked += 1
    return checked


def column(page, number):
    """The texts of a column of the explorer's page, counted from its last."""
    cells = f"#explorer tbody tr > td:nth-last-child({number})"
    return page.locator(cells).all_text_contents()


def check_explorer(page):
    """One click sorts by the last measure, and a text opens."""
    page.locator("#explorer th").last.click()
    page.wait_for_selector("#explorer th:last-child[aria-sort=descending]")
    values = [float(x.strip("◆ ")) for x in column(page, 1) if x != "–"]
    assert values and values == sorted(values, reverse=True)
    text = page.locator("#explorer td button").first
    text.click()
    assert text.inner_text().split()[1] in page.inner_text(".item")


def check_report(folder):
    with opened(folder) as page:
        check_first_screen(page)
        check_intervals(page)
        check_explorer(page)
        check_print(page)
