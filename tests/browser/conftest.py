"""Fixtures that open a test server's console in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from server_process import ServerProcess

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = os.environ.get("CHROMIUM") or shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def sign_in(browser):
    """Returns a function that opens a page and signs in to a server's console.

    The test fails on a script error, a content security policy violation or an external request.
    """
    errors = []
    contexts = []

    def open_page(server, **options):
        contexts.append(browser.new_context(base_url=server.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", errors.append)
        allowed_origins = (server.url, "data:")

        def check_message(message):
            if "Security" in message.text:
                errors.append(message.text)

        def check_request(request):
            if not request.url.startswith(allowed_origins):
                errors.append(request.url)

        page.on("console", check_message)
        page.on("request", check_request)
        page.goto("/")
        page.locator("#key").fill(server.key)
        page.keyboard.press("Enter")
        expect(page.locator(".message").first).to_be_visible()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def page(sign_in, server):
    return sign_in(server)


@pytest.fixture
def demo(tmp_path):
    with ServerProcess(tmp_path, "--demo") as running:
        yield running
