import shutil
from types import SimpleNamespace

import pytest
from report_tree import CHIME, COMMAND, Tree

from lmsenh.protocols.aurora import aurora_conditions

ODD = '<b>x</b>"&amp;$a$|*{{1}}*'
FORMULA = "=1+1,<i>"


@pytest.fixture(scope="module")
def browser(need):
    with need(module="playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need("chromium"))


def visit(browser, tree):
    """The open page, and a list that gathers its errors and whatever else it fetches."""
    page, faults = browser.new_page(), []
    address = (tree.root / "exp/report/index.html").as_uri()
    own = "data:", address, address.replace("index.html", "listen/")
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    page.goto(address)
    return page, faults


@pytest.fixture(scope="module")
def aurora(tmp_path_factory):
    conditions = aurora_conditions([FORMULA, "restaurant"])
    tree = Tree(
        tmp_path_factory.mktemp("page"),
        conditions,
        prefix=f"secret{ODD}",
        text=f"{ODD} secret",
        notes=[ODD],
        synthetic=True,
    ).add_set()
    tree.enhance("lms", corpus_key=ODD)
    for errors, system in enumerate(["lms", "lms-it2", "lms-it1", "wiener", "unprocessed"]):
        tree.score(system, lambda _, condition, errors=errors: errors * (condition.group != "A"))
        tree.measure(system, lambda *_, errors=errors: 4 - errors / 2)
    tree.markdown, tree.rows = tree.report("lms wiener lms-it1 lms-it2")
    return tree


def test_the_page_is_whole_and_fetches_nothing_but_its_folder(browser, aurora):
    page, faults = visit(browser, aurora)
    assert page.locator("pre").inner_text() == COMMAND
    assert "synthetic" in page.locator(".warning").first.inner_text()
    assert page.locator("section.table").count() == aurora.markdown.count("\n### ")
    assert page.locator("tbody tr").nth(1).locator("td").all_inner_texts()[:3] == ["lms", "0.0", "100"]
    assert page.locator("figure, table").first.inner_text().startswith("Word error rate")
    assert page.locator("figure").first.bounding_box()["y"] < 400
    captions = " ".join(page.locator("figcaption").all_inner_texts())
    assert all(name in captions for name in ("Figure 2", "Figure 3", "Figures 4 and 5", "Figure 6"))
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert not faults


def test_the_files_beside_the_folder_hold_no_recording_transcript_or_id(browser, aurora, tmp_path):
    report = shutil.copytree(
        aurora.root / "exp/report", tmp_path / "exp/report", ignore=lambda *_: ["listen", ".lmsenh"]
    )
    assert len(texts := [path.read_text() for path in report.iterdir()]) == 5
    assert not [word for word in ("secret", "audio/wav", "image/jpeg") if word in "".join(texts)]
    page, faults = visit(browser, SimpleNamespace(root=tmp_path))
    assert page.locator("audio").count() == 0 and "lies beside it" in page.locator("#examples").inner_text()
    assert page.locator("section.table").count() == aurora.markdown.count("\n### ") and not faults


def test_a_click_on_a_spectrogram_plays_that_clip_alone_from_there(browser, aurora):
    page, faults = visit(browser, aurora)
    example = page.locator(".example").first
    assert example.locator("h4").all_inner_texts() == [
        "unprocessed",
        "clean reference",
        "lms",
        "wiener",
        "lms-it1",
        "lms-it2",
    ]
    page.wait_for_function("[...document.querySelectorAll('audio')].every(audio => audio.duration === 1)")
    page.evaluate("document.querySelectorAll('audio').forEach(audio => audio.loop = true)")
    for number in (0, 2):
        example.locator(".picture").nth(number).click()
        page.wait_for_function(f"document.querySelectorAll('audio')[{number}].played.length")
    state = example.locator("audio").evaluate_all("all => all.map(audio => audio.paused)")
    assert state == [True, True, False, True, True, True]
    assert example.locator(".cursor").nth(2).is_visible() and not faults


def test_matches_lie_under_their_stretch_of_the_spectrogram(browser, aurora):
    page, _ = visit(browser, aurora)
    clip = page.locator(".clip", has=page.locator(".matches")).first
    picture, third = clip.locator("img").bounding_box(), clip.locator(".matches span").nth(2).bounding_box()
    assert (third["x"], third["width"]) == pytest.approx(
        (picture["x"] + picture["width"] / 2, picture["width"] / 4), abs=1
    )
    clip.locator("summary").click()
    assert clip.locator("tbody tr").nth(2).locator("td").all_inner_texts() == [ODD, "2.00", "0.50", "0.75"]


def test_the_users_text_stays_text(browser, aurora):
    page, _ = visit(browser, aurora)
    assert page.locator(".example > p").first.inner_text() == f"{ODD} secret"
    assert page.locator(".matches span").first.get_attribute("title").startswith(ODD)
    assert FORMULA in page.locator("th").all_inner_texts()
    assert page.locator("i, b:text-is('x')").count() == 0
    assert r'\<b\>x\</b\>"\&amp;\$a\$\|\*{{1}}\*' in aurora.markdown and "<i>" not in aurora.markdown
    assert ("lms", "test", f"'{FORMULA}", "wer") in aurora.rows


def test_a_chime_page_without_references_or_searches(browser, tmp_path):
    tree = Tree(tmp_path, CHIME).add_set(references=False).add_set("dev")
    for errors, system in enumerate(["dolphin", "dolphin-conv", "unprocessed"]):
        tree.score(system, lambda *_, errors=errors: errors, keywords=True)
        tree.measure(system, lambda *_, errors=errors: errors, "dev")
    tree.report("dolphin-conv dolphin")
    page, faults = visit(browser, tree)
    assert page.locator("nav a").all_inner_texts()[:2] == ["Summary", "Findings"]
    assert page.locator("figure").count() == 3 and page.locator("audio").count() == 3 * 3 and not faults


def test_a_page_before_any_result(browser, tmp_path):
    tree = Tree(tmp_path, CHIME).add_set()
    tree.report("lms")
    page, faults = visit(browser, tree)
    assert "Run stage 3 again" in page.locator(".warning").first.inner_text()
    assert page.locator("table").count() == 0 and page.locator("audio").count() == 3 * 2 and not faults
