"""The report of the bundled animacy run, used as a reader would use it.

The tests of the other kinds of study pass their runs to `check_report`.
"""

import re
import tarfile
import zipfile
from xml.etree import ElementTree

import pytest
from browser import SCREEN, check_first_screen, check_print, opened
from support import CAUSAL, MASKED, ROOT, read_csv

import psylm

WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
PREFERENCE = "distilgpt2: preference for passive (bits per token)"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("animacy")
    with tarfile.open(ROOT / "inst/extdata/examples/animacy.tar.xz") as archive:
        archive.extractall(path, filter="data")
    psylm.analyse(path)
    return path


@pytest.fixture(scope="module")
def trials(folder):
    return read_csv(folder / "trials.csv").query("method == 'surprisal'")


@pytest.fixture(scope="module")
def report(folder):
    with opened(folder) as page:
        yield page


@pytest.fixture
def page(report):
    report.set_viewport_size(SCREEN)
    report.evaluate("history.replaceState(null, '', '#'); scrollTo(0, 0)")
    report.reload()
    report.wait_for_selector("#item-count:not(:empty)")
    return report


def downloaded(page, link):
    with page.expect_download() as download:
        link.click()
    return download.value.path()


def explored(page):
    return read_csv(downloaded(page, page.get_by_text("Download these rows")))


def test_the_first_screen_answers_and_agrees_with_the_tables(page, folder):
    check_first_screen(page)
    answer = page.inner_text(".answer")
    assert "distilgpt2 and bert-base-uncased preferred active" in answer
    assert "published data, people preferred passive" in answer
    overall = page.locator(".claims tr", has_text="Overall").first.locator("td")
    for cell, row in zip(
        overall.all_text_contents(),
        read_csv(folder / "tables/bias.csv").to_dict("records"),
        strict=True,
    ):
        size = "{estimate:.1f}% [{low:.1f}%, {high:.1f}%]"
        assert size.format(**row, low=row["conf.low"], high=row["conf.high"]) in cell
    assert "reverses in 1 of 6 scorings" in overall.first.text_content()
    assert "orderactive" not in page.content()


def test_it_prints_whole(page):
    check_print(page)


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("AI", "animacy == 'AI'"),
        ("hit, AI", "animacy == 'AI' and verb == 'hit'"),
        ("lift ai", "animacy == 'AI' and verb == 'lift'"),
        ("item 7", "item == 7"),
    ],
)
def test_a_search_finds_the_trials_of_its_levels(report, trials, query, rows):
    report.fill("[name=search]", query)
    expected = trials.query(f"model == @CAUSAL and {rows}")[["item", "animacy"]]
    assert report.inner_text("#item-count") == f"{len(expected)} of 384 rows"
    assert explored(report)[["item", "animacy"]].equals(expected.reset_index(drop=True))


def test_menus_and_one_click_give_the_rows_of_trials_csv(page, trials):
    page.locator("label", has_text="animacy").locator("select").select_option("II")
    page.select_option("[name=model]", "distilgpt2")
    page.select_option("[name=outcome]", label="passive")
    page.locator("#explorer th", has_text="preference for passive").click()
    page.wait_for_selector("#explorer th[aria-sort=descending]")
    expected = trials.query("model == @CAUSAL and animacy == 'II' and outcome == 1")
    expected = expected.sort_values("difference", ascending=False)
    found = explored(page)
    assert found["item"].tolist() == expected["item"].tolist()
    assert found[PREFERENCE].tolist() == pytest.approx(expected["difference"], abs=1e-5)
    assert not any(name.startswith("bert") for name in found)
    shown = page.locator("#explorer tbody td:first-child").all_text_contents()
    assert shown == expected["item"].astype(str).tolist()[:15]


def test_an_item_s_words_add_up_to_its_difference(page, trials):
    page.fill("[name=search]", "item 50, AI")
    page.locator("#explorer td button").click()
    page.wait_for_selector(".aligned")
    own = trials.query("item == 50 and animacy == 'AI'").set_index("model")
    for grid, model in zip(
        page.locator(".aligned").all(), (CAUSAL, MASKED), strict=True
    ):
        name, *parts = grid.locator(".gap").all_text_contents()
        assert name == "active minus passive"
        assert sum(map(float, parts)) == pytest.approx(
            own["difference"][model], abs=0.03
        )
        assert "touched" in grid.locator(".drives").first.text_content()


def test_the_keyboard_keeps_its_focus_and_back_keeps_the_view(page):
    page.fill("[name=search]", "AI")
    page.locator("#explorer th .dt-column-order").last.press("Enter")
    page.wait_for_selector("#explorer th[aria-sort=descending]")
    before = explored(page)
    page.get_by_label("Next").press("Enter")
    assert page.evaluate("document.activeElement.ariaLabel") == "Next"
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("#item-count:not(:empty)")
    assert page.input_value("[name=search]") == "AI" and explored(page).equals(before)


def test_a_phone_keeps_the_contents_and_the_row_labels_in_view(page):
    page.set_viewport_size({"width": 375, "height": 700})
    table = page.locator("details", has_text="How close each model comes").last
    label = table.locator("td").first
    label.scroll_into_view_if_needed()
    left = label.bounding_box()["x"]
    assert table.locator(".scroll").evaluate("x => (x.scrollLeft = 200, x.scrollLeft)")
    assert label.bounding_box()["x"] == left
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.locator("body > nav").bounding_box()["y"] == 0


def test_tables_figures_and_the_paper_can_be_taken_from_the_page(page, folder):
    for file in ("tables/rates.csv", "figures/choices.png", "paper/paper.docx"):
        link = page.locator(f"[download='{file.split('/')[1]}']")
        assert downloaded(page, link).read_bytes() == (folder / file).read_bytes()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_label("Copy Table 2", exact=True).click()
    page.wait_for_selector("#status:has-text('Copied')")
    lines = page.evaluate("navigator.clipboard.readText()").splitlines()
    assert len(lines) == 9 and lines[1].split("\t")[:3] == ["distilgpt2", "AA", "96"]


def test_the_paper_has_italics_tables_and_every_reference(folder):
    archive = zipfile.ZipFile(folder / "paper/paper.docx")
    document = ElementTree.fromstring(archive.read("word/document.xml"))
    runs = document.iter(f"{WORD}r")
    italic = {"".join(x.itertext()) for x in runs if x.find(f".//{WORD}i") is not None}
    assert {"t", "F", "p", "r", "Journal of Statistical Software, 67"} <= italic
    latex = (folder / "paper/paper.tex").read_text()
    tables = len(list(document.iter(f"{WORD}tbl")))
    assert tables == latex.count(r"\begin{longtable}") > 1
    assert r"\textit{t}(23) = $-$8.96, \textit{p} \textless{} .001" in latex
    keys = re.findall(r"@\w+\{(.+),", (folder / "paper/references.bib").read_text())
    cited = set(re.findall(r"(?<!\\)\\citealp\{(.+?)\}", latex))
    assert "bates2015" in cited and cited <= set(keys)
    paragraphs = ["".join(x.itertext()) for x in document.iter(f"{WORD}p")]
    assert max(len(text.split()) for text in paragraphs) < 200
