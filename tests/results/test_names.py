import shutil
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import occstan
from occstan.model.model import MODELS
from tests.made_up import made_up_fit

NAMES = ["<b>bold</b>", "$x$", "=1+1", "[red]", "ウグイス", r"$\bad{$", "{{ 7 * 7 }}"]
COLUMN = "<i>$t$"


@pytest.fixture(scope="module")
def awkward(simulate, tmp_path_factory):
    arms = np.arange(40) % 2
    occupancy = np.where(arms, 0.15, 0.85)[:, None]
    columns = {COLUMN: arms, "height": np.arange(40.0)}
    survey = simulate((len(NAMES), 40, 4), occupancy, species={"species": NAMES}, **columns)
    folder = tmp_path_factory.mktemp("a report")
    options = {"treatment": COLUMN, "occupancy": "~ height", "values": {COLUMN: -3.5}}
    comparison = occstan.Comparison({name: made_up_fit(survey, name, **options) for name in MODELS})
    comparison.save(folder)
    return comparison, folder


def test_names_stay_text_in_the_terminal_notebook_and_spreadsheet(awkward):
    comparison, folder = awkward
    assert all(name in str(comparison) for name in NAMES)
    assert "&lt;b&gt;bold" in comparison._repr_html_()
    assert "<b>" not in comparison._repr_html_()
    written = set(pd.read_csv(folder / "effects.csv")["species"])
    assert written == set(NAMES) - {"=1+1"} | {"'=1+1"}


@pytest.mark.browser
def test_the_report_in_chromium(awkward):
    from playwright.sync_api import sync_playwright

    address = (awkward[1] / "report.html").as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 800})
        requests, messages = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(address)

        assert [url for url in requests if not url.startswith("data:")] == [address]
        assert not messages
        assert page.title() == f"Effect of {COLUMN} on occupancy"
        assert page.locator("h2").all_inner_texts() == [
            *("Conclusion", "Where the models disagree", "Effect on each species"),
            *("The community", "Curves", "Checks", "Method"),
        ]
        conclusion = page.inner_text("#conclusion")
        assert "Treated sites hold fewer species" in conclusion
        assert all(name in conclusion for name in NAMES)
        assert page.locator("b, i").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 390

        assert page.locator("img").count() == 3
        for image in page.locator("img").all():
            assert image.evaluate("image => image.naturalWidth") > 0
            drawing = ElementTree.fromstring(b64decode(image.get_attribute("src").split(",")[1]))
            is_richness = "expected at a site" in image.get_attribute("alt")
            assert is_richness or set(NAMES) <= set(drawing.itertext())
        browser.close()
