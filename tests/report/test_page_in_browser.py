"""The page, in the Chromium on PATH."""

import shutil

import pytest

from eval_harness.report import compare
from tests.report.support import write_run

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on PATH")

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = "</div></script><script>window.ran = true</script><img src=x onerror='window.ran = true'>"
CHECKED = r"We get $\frac{3}{3}$. Let me verify this by plugging it back in. So \boxed{1}."


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    base = write_run(folder / "base", {"gone": "12222222", "new": "22222222", "<b>odd": [MARKUP, *"1111111"]})
    trained = write_run(folder / "rl", {"gone": "22222222", "new": [CHECKED] * 8, "<b>odd": "11111111"}, prompt="r1")
    path = compare([base, trained]).write_html(folder / "page.html")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page, trouble = browser.new_page(offline=True), []
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda request: request.url.startswith((path.as_uri(), "data:")) or trouble.append(request))
        yield page, path.as_uri(), trouble
        browser.close()


@pytest.fixture
def page(opened):
    page, address, trouble = opened
    page.goto("about:blank")
    page.goto(address)
    yield page
    assert trouble == []


def shown(page):
    return [text.split()[1] for text in page.locator(".problem:visible .id").all_inner_texts()]


def test_it_leads_with_the_finding_and_its_cautions_and_draws_its_figures(page):
    assert "no detectable change at k = 8" in page.inner_text("h1")
    assert "prompt is r1" in page.inner_text(".cautions")
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == 3
    assert min(widths) > 500


def test_a_gained_problem_opens_on_rendered_maths_and_marked_evidence(page):
    page.select_option("[name=tag]", "lost")  # a filter that hides it must give way
    page.click(".chips.gained a")
    card = page.locator(".problem[open]")
    above, below = (number.bounding_box() for number in card.locator("mfrac").first.locator("mn").all())
    assert above["y"] + above["height"] <= below["y"]
    assert "Let me verify" in card.locator("mark[data-patterns~=verification]").first.inner_text()


def test_filters(page):
    assert len(shown(page)) == 3
    page.select_option("[name=tag]", "rare")
    assert shown(page) == ["gone"]
    page.select_option("[name=tag]", "")
    page.select_option("[name=pattern]", "verification")
    assert shown(page) == ["new"]
    page.select_option("[name=pattern]", "")
    page.fill("[name=words]", "ONERROR")
    assert shown(page) == ["<b>odd"]


def test_model_text_stays_text(page):
    page.click("summary:has-text('<b>odd')")
    assert MARKUP in page.inner_text(".problem[open]")
    assert page.evaluate("window.ran") is None


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.click(".chips.gained a")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
