"""How long the forms and the site take on a large table: python benchmarks/publishing.py [BUGS]

The cells are made up, 60 versions for each bug, since only their number matters here.
In Chromium, the time is that of the page's process, up to the frame that shows the result.
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from playwright.sync_api import sync_playwright

from bugmatrix.report.forms import FORMS, render
from bugmatrix.report.site.pages import write_site

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from report.tables import many_versions, results, staircase

ACT = """async ([selector, value]) => {
    const control = document.querySelector(selector);
    if (value === null) control.click();
    else Object.assign(control, {value}).dispatchEvent(new Event("input", {bubbles: true}));
}"""
DRAWN = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
ACTIONS = {
    "search": ["[name=q]", "number_01"],
    "clear the search": ["[name=q]", ""],
    "unfold all": ["#unfold", None],
    "I am on": ["[name=on]", "1.12.1"],
}


def cpu(
    name: str, work: Callable[[], object], clock: Callable[[], float] = time.process_time
) -> None:
    start = clock()
    work()
    print(f"{name:20} {clock() - start:6.2f} s of CPU")


def main(bugs: int) -> None:
    found = results(*staircase(bugs, many_versions(30)))
    print(f"{len(found.cells)} cells")
    for form in FORMS:
        cpu(form, partial(render, found, form, 100))
    with tempfile.TemporaryDirectory() as site, sync_playwright() as playwright:
        cpu("site", partial(write_site, found, Path(site)))
        index = Path(site, "index.html")
        print(f"{'index.html':20} {index.stat().st_size / 1e6:6.2f} MB")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto((index.parent / "schema.json").as_uri())  # so that one process does all
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy() -> float:
            page.evaluate(DRAWN)
            metrics = session.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "ProcessTime")

        cpu("load", partial(page.goto, index.as_uri(), timeout=0), busy)
        for name, action in ACTIONS.items():
            cpu(name, partial(page.evaluate, ACT, action), busy)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
