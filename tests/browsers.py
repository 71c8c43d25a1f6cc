"""Chromium with no network, in which any request or complaint fails the test."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def chromium(*flags):
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=list(flags))


@contextmanager
def watched(browser, width=375, height=700):
    """A profile of its own, whose tabs share their storage."""
    faults, local = [], ("file:", "data:", "blob:")
    with browser.new_context(offline=True, viewport={"width": width, "height": height}) as context:
        context.set_default_timeout(20_000)
        context.on("request", lambda r: r.url.startswith(local) or faults.append(r.url))
        context.on("console", lambda message: faults.append(message.text))
        context.on("weberror", lambda error: faults.append(error.error.message))
        yield context
    assert faults == []
