"""Headless Chromium, on the console of a server that a test has started."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from server_process import Replica

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = os.environ.get("CHROMIUM") or shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Gives a page that is signed in to a server. No script may fail or break the policy."""
    faults, contexts = [], []

    def sign_in(server, **options):
        contexts.append(browser.new_context(base_url=server.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security" in said.text and faults.append(said.text))
        own = (server.url, "data:")
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto("/")
        page.locator("#key").fill(server.key)
        page.keyboard.press("Enter")
        expect(page.locator(".message").first).to_be_visible()
        return page

    yield sign_in
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(visit, server):
    return visit(server)


@pytest.fixture
def demo(tmp_path):
    with Replica(tmp_path, "--demo") as running:
        yield running
