"""The system's Firefox, driven by Marionette behind the few calls of Playwright's that the pages' tests need."""

import shutil
import socket
from contextlib import contextmanager
from pathlib import Path

import pytest
from marionette_driver.marionette import Marionette

PREFERENCES = {"network.dns.disabled": True, "fission.autostart": False, "dom.ipc.processPrelaunch.enabled": False}
ERRORS = """return Services.console.getMessageArray()
    .filter((message) => message.message.includes(arguments[0]) && message.logLevel == message.error)
    .map((message) => message.message)"""
FILL = """const [input, value] = arguments;
    input.value = value;
    for (const name of ["input", "change"]) input.dispatchEvent(new Event(name, { bubbles: true }));"""
SETTLE = "requestAnimationFrame(() => requestAnimationFrame(() => arguments[0]()))"


@contextmanager
def firefox(folder):
    executable = shutil.which("firefox-esr") or shutil.which("firefox")
    if not executable:
        pytest.skip("firefox is not on PATH")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    driver = Marionette(
        port=port,
        bin=executable,
        headless=True,
        prefs=PREFERENCES,
        workspace=str(folder),
        gecko_log=str(folder / "gecko.log"),
        app_args=["--remote-allow-system-access"],  # to read its console
    )
    try:
        driver.start_session()
        yield driver
    finally:
        driver.cleanup()


@contextmanager
def visit(driver, path, *, width=1920, height=1080):
    """Open a file. The block fails if the page raised an error, or broke its own policy on requests."""
    address = Path(path).resolve().as_uri()
    with driver.using_context("chrome"):
        # A window cannot be as narrow as a phone, but the part that shows the page can.
        size = f"flex: none; min-width: 0; width: {width}px; height: {height}px"
        driver.set_window_rect(width=max(width, 800) + 50, height=height + 200)
        driver.execute_script("gBrowser.selectedBrowser.style.cssText = arguments[0]", [size], sandbox=None)
    driver.navigate(address)
    yield Page(driver)
    errors = driver.execute_script(ERRORS, [address], sandbox="system")
    assert not errors, errors


class Page:
    def __init__(self, driver):
        self.driver, self.mouse = driver, Mouse(driver)

    def locator(self, selector):
        self.driver.execute_async_script(SETTLE)
        return Element(self.driver, self.driver.find_element("css selector", selector))

    def evaluate(self, expression):
        self.driver.execute_async_script(SETTLE)
        return self.driver.execute_script(f"return ({expression})", sandbox=None)

    def __getattr__(self, action):
        return lambda selector, *values: getattr(self.locator(selector), action)(*values)


class Element:
    def __init__(self, driver, element):
        self.driver, self.element, self.click = driver, element, element.click

    def check(self):
        if not self.element.is_selected():
            self.click()

    def fill(self, value):
        self.driver.execute_script(FILL, [self.element, value], sandbox=None)

    def inner_text(self):
        return self.element.get_property("innerText")

    def text_content(self):
        return self.element.get_property("textContent")

    def bounding_box(self):
        return self.driver.execute_script("return arguments[0].getBoundingClientRect().toJSON()", [self.element])


class Mouse:
    def __init__(self, driver):
        self.driver = driver

    def _actions(self):
        return self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})

    def move(self, x, y, steps=1):
        self._actions().pointer_move(round(x), round(y), duration=20 * (steps - 1)).perform()

    def down(self):
        self._actions().pointer_down().perform()

    def up(self):
        self._actions().pointer_up().perform()
