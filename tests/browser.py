"""The system's Chromium, offline, for the tests of the pages that fitline writes."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

FLAGS = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--enable-unsafe-swiftshader",  # WebGL with no graphics card
]


@dataclass(frozen=True)
class Visit:
    page: Page
    errors: list[str] = field(default_factory=list)  # from the console, and uncaught
    requests: list[str] = field(default_factory=list)  # for anything but the page itself


@contextmanager
def chromium():
    """A running browser. Playwright allows one of these at a time, so a fixture should be no wider than a module."""
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        import pytest

        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=FLAGS)


@contextmanager
def visit(browser, path, *, width=1920, height=1080, touch=False):
    """Open a file. The block fails if the page logged an error or made a request."""
    address = Path(path).resolve().as_uri()
    with browser.new_context(viewport={"width": width, "height": height}, has_touch=touch, offline=True) as context:
        seen = Visit(context.new_page())
        seen.page.on("console", lambda message: message.type == "error" and seen.errors.append(message.text))
        seen.page.on("pageerror", lambda error: seen.errors.append(str(error)))
        context.on("request", lambda request: request.url != address and seen.requests.append(request.url))
        seen.page.goto(address)
        yield seen
        assert not seen.errors, seen.errors
        assert not seen.requests, seen.requests
