"""Tests that need a browser or an editor's client. DOWNBEAT names the program."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def report(browser, tmp_path):
    """Runs a command with --html, and opens its page. No page may fail, or ask for anything."""
    page, trouble = browser.new_page(viewport={"width": 1280, "height": 900}), []
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))

    def run(*arguments):
        path = tmp_path / "report.html"
        subprocess.run([os.environ["DOWNBEAT"], *arguments, "--html", path], cwd=ROOT, check=False, capture_output=True)
        page.goto(path.as_uri())
        return page

    yield run
    page.close()
    assert trouble == []
