"""Takes docs/report.png, the first screen of the demo's report. It needs Chromium on the PATH."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from metricforge.cli.demo import run_demo

PICTURE = Path(__file__).with_name("report.png")
WIDTH = 1160


def main() -> None:
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = Path(folder, "report.html")
        run_demo(str(report))
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.set_viewport_size({"width": WIDTH, "height": 1200})
        page.goto(report.as_uri())
        page.wait_for_selector("main:not([aria-busy])")
        end = page.locator(".notes").evaluate("(notes) => notes.getBoundingClientRect().top")
        page.screenshot(path=PICTURE, clip={"x": 0, "y": 0, "width": WIDTH, "height": end})


if __name__ == "__main__":
    main()
