"""Headless Chromium, which setup-chromium.sh installs."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

WIDE, NARROW = {"width": 1200, "height": 800}, {"width": 360, "height": 740}

# Other tests share the machine.
expect.set_options(timeout=30_000)


@contextmanager
def chromium(launcher="chromium", *flags):
    path = shutil.which(launcher)
    assert path, "Chromium is not on the PATH. Run tests/interop/setup-chromium.sh."
    options = {"executable_path": path, "args": ["--disable-gpu", "--disable-quic", *flags]}
    with sync_playwright() as playwright, playwright.chromium.launch(**options) as browser:
        yield browser


@contextmanager
def watched_page(browser, site):
    """A page that fails the test if it throws, shows an alert, breaks its policy or asks for anything off `site`."""
    faults = []

    def on_message(message):
        # The browser also logs each refusal by the API.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def on_dialog(dialog):
        faults.append(f"a dialog: {dialog.message}")
        dialog.dismiss()

    with browser.new_context(viewport=WIDE) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", on_message)
        page.on("dialog", on_dialog)
        page.on("request", lambda request: request.url.startswith(site) or faults.append(request.url))
        yield page
    assert faults == []


def assert_inert_and_fits(page):
    """No text has become an element, and nothing has to be scrolled sideways, on a phone or a desk."""
    assert page.locator("body img, body script, body iframe").count() == 0
    for size in (NARROW, WIDE):
        page.set_viewport_size(size)
        overflowing = """[document.documentElement, ...document.querySelectorAll("dialog")]
            .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.tagName)"""
        assert page.evaluate(overflowing) == [], size
