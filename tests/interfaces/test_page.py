"""The web page in real Chromium."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.server import TOKEN, npy

MARKUP = '<img src="x" onerror="document.title=1"><a href="x">y</a>'


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=60_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as running,
    ):
        yield running


@pytest.fixture
def page(browser, server):
    """Signed in. The test fails on an error in the console, or a request to anywhere else."""
    problems = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        page.on("pageerror", lambda error: problems.append(str(error)))
        own = (server.url, "blob:", "data:", "file:")
        page.on(
            "request", lambda request: request.url.startswith(own) or problems.append(request.url)
        )
        page.goto(f"{server.url}/#token={TOKEN}")
        expect(page.get_by_role("heading", name="New job")).to_be_visible()
        page.problems = problems
        yield page
    assert not problems


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def download(page, name):
    with page.expect_download() as pending:
        click(page, name)
    return pending.value.path()


def drawn(page):
    expect(page.locator(".plot").last.locator(".main-svg").first).to_be_visible()
    return page.locator("figure h2").all_text_contents()


def attach(page, name, content):
    page.locator("input[type=file]").set_input_files(
        {"name": name, "mimeType": "text/plain", "buffer": content}
    )


def test_entropy_from_upload_to_report(page, examples, tmp_path):
    assert TOKEN not in page.url
    page.locator("input[type=file]").set_input_files(examples / "enkephalin.csv")
    expect(page.locator(".file")).to_contain_text("1,500 × 8 · degrees")
    page.get_by_label("MET5:phi").uncheck()
    page.get_by_label("coupling", exact=True).select_option("mist")
    page.get_by_label("begin", exact=True).fill("1 ns")
    click(page, "Copy as curl")
    expect(page.locator("pre")).to_contain_text("-F file=@enkephalin.csv")
    click(page, "Run")
    figures = drawn(page)
    assert {"Entropy by residue", "Convergence", "Ramachandran plot", "Spanning tree"} <= set(
        figures
    )
    assert download(page, "residues.csv").read_text().splitlines()[-1].startswith("PHE4")
    assert b"Entropy (R)" in download(page, "Save Convergence as svg").read_bytes()
    assert download(page, "Save Histogram as png").read_bytes().startswith(b"\x89PNG")
    expect(page.locator("main")).to_contain_text("from 1,000 frames")
    headline = page.locator(".headline").text_content()
    page.reload()
    expect(page.locator(".headline")).to_have_text(headline)

    page.goto(shutil.copy(download(page, "report.html"), tmp_path / "report.html").as_uri())
    assert drawn(page) == figures
    expect(page.locator("main")).to_contain_text("Borelli")


def test_a_click_on_the_sweep_picks_a_partition(page):
    click(page, "Docking poses")
    click(page, "Run")
    assert {"Score against RMSD", "Distance matrix", "Map", "Cluster against time"} <= set(
        drawn(page)
    )
    point = page.locator(".plot").first.locator(".point").first
    point.scroll_into_view_if_needed()
    point.click(force=True)
    expect(page.get_by_role("button", name="2 Å")).to_have_attribute("aria-pressed", "true")
    assert page.url.endswith("/0")
    click(page, "Size")
    sizes = list(map(int, page.locator("tbody td:nth-child(2)").all_text_contents()))
    assert sizes == sorted(sizes)
    assert sum(sizes) == 60
    assert download(page, "representatives_2.sdf").read_text().count("$$$$") == len(sizes)


@pytest.mark.parametrize(
    "example", ["Entropy of a peptide", "Wild type against mutant", "A GROMACS matrix"]
)
def test_the_examples_run_and_fit_a_phone(page, example):
    page.set_viewport_size({"width": 375, "height": 700})
    click(page, example)
    click(page, "Run")
    assert drawn(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.get_by_role("link", name="Jobs").click()
    expect(page.get_by_role("table", name="Jobs").locator("tbody tr").first).to_contain_text(
        "succeeded"
    )


def test_names_stay_text(page, tmp_path):
    quoted = MARKUP.replace('"', '""')
    rows = "".join(f"{a},{b}\n" for a, b in np.random.default_rng(0).normal(50, 9, (200, 2)))
    attach(page, "<b>x.csv", f'"phi {quoted}","psi </script>"\n{rows}'.encode())
    page.get_by_label("groups", exact=True).fill("each")
    click(page, "Run")
    for _ in "page", "report":
        drawn(page)
        expect(page.locator(".xtick").first).to_contain_text("<img")
        expect(page.get_by_role("cell", name=f"phi {MARKUP}")).to_be_visible()
        assert not page.locator("main img, main a[href=x], main b").count()
        if page.url.startswith("http"):
            page.goto(shutil.copy(download(page, "report.html"), tmp_path / "report.html").as_uri())


def test_errors_and_cancelling(page):
    attach(page, "short.csv", b"phi,psi\n10.5,20.5\n30.5,40.5\n")
    click(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("at least 21 frames")
    page.get_by_role("link", name="Back to the form").click()
    click(page, "Remove short.csv")
    attach(
        page, "long.npy", npy(np.random.default_rng(0).uniform(0, 360, (700_000, 4)).astype("f4"))
    )
    page.get_by_text("More options").click()
    page.get_by_label("algorithm", exact=True).select_option("naive")
    click(page, "Run")
    expect(page.get_by_role("status")).to_contain_text("Running")
    click(page, "Cancel")
    expect(page.locator("main")).to_contain_text("This job was cancelled")


def test_signing_in_by_keyboard(page):
    click(page, "Sign out")
    for token, outcome in ("wrong", "unknown"), (TOKEN, "New job"):
        expect(page.get_by_label("Token")).to_be_focused()
        page.keyboard.type(token + "\n")
        expect(page.locator("main")).to_contain_text(outcome)
    assert "401" in page.problems.pop()
    assert not page.context.cookies()


def test_the_api_documentation_works_offline(page):
    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("/v1/entropy/compare")).to_be_visible()


def test_a_colvar_beside_a_trajectory_gives_its_weights(page, examples, tmp_path):
    rows = "".join(f"{time} {np.sin(time):.4f} 0.5\n" for time in range(0, 20_000, 10))
    (tmp_path / "COLVAR").write_text(f"#! FIELDS time opes.bias uwall.bias\n{rows}")
    page.locator("input[type=file]").set_input_files(
        [examples / "enkephalin.xtc", examples / "enkephalin.pdb", tmp_path / "COLVAR"]
    )
    expect(page.get_by_label("Use COLVAR as")).to_have_value("weights")
    page.get_by_label("temperature", exact=True).fill("298.15")
    page.get_by_text("More options").click()
    page.get_by_label("weights", exact=True).fill("opes.bias")
    click(page, "Run")
    expect(page.get_by_text("reweighted by exp(opes.bias/kT) at 298.15 K").first).to_be_attached()
    click(page, "Copy as Python")
    expect(page.locator("pre")).to_contain_text('weights=["COLVAR","opes.bias"]')
    expect(page.locator("pre")).to_contain_text("temperature=298.15")
