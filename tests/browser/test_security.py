"""Tests the console's authentication, HTML escaping and CSRF protection."""

import json

import pytest
from playwright.sync_api import expect
from steps import drop, press

from server_process import wait_until

MARKUP = "<img id=x src=x onerror=alert(1)>\"'><script>alert(1)</script></textarea><u id=x>"


@pytest.fixture
def project(project, provider):
    (project / "cuecard.yaml").write_text(json.dumps(provider.settings | {"calls": {"text": True}}))
    return project


def assert_markup_is_escaped(page):
    expect(page.locator("main")).to_contain_text("<img id=x")
    assert page.locator("#x, script:not([src])").count() == 0, page.url


def test_user_supplied_html_is_escaped(page, server):
    metadata = {"description": MARKUP, "tags": [MARKUP], "author": MARKUP}
    inputs = {"question": {"type": "text", "description": MARKUP}, "notes": "files"}
    for text in ["One", "Two"]:
        sections = [{"use": "<img id=x>.txt"}, {"from": "notes"}, {"text": "{{ question }}"}]
        prompt = {
            "metadata": metadata,
            "inputs": inputs,
            "sections": sections,
            "safety": [text + MARKUP],
        }
        files = {"p.yaml": json.dumps(prompt), "<img id=x>.txt": text + MARKUP}
        body = {"main": "p.yaml", "files": files, "labels": ["production"], "message": MARKUP}
        server.ok("POST /v1/prompts", body)
    call_inputs = {"question": MARKUP, "notes": [{"name": "<img id=x>.txt", "text": MARKUP}]}
    call = server.ok("POST /v1/run", {"prompt": "p", "inputs": call_inputs, "unit": MARKUP})["id"]
    check = {"type": "equals", "value": MARKUP, "dimension": "<img id=x>"}
    suite = {"cases": [{"id": MARKUP, "inputs": call_inputs, "checks": [check]}]}
    body = {"suite": suite, "name": "<img id=x>", "prompts": ["p@2"], "baseline": "p@1"}
    run = server.ok("POST /v1/evals", body)["id"]
    lists = ["/prompts", "/prompts/p", "/calls", "/evals", "/diff?old=p@1&new=p@2"]
    for path in [*lists, f"/calls/{call}", f"/evals/{run}", "/prompts/<img id=x>"]:
        page.goto(path)
        assert_markup_is_escaped(page)
    for path in [f"/prompts?search={MARKUP}", f"/calls?unit={MARKUP}", f"/new/eval?call={call}"]:
        assert page.goto(path).ok and page.locator("#x, script:not([src])").count() == 0

    page.goto(f"/?call={call}")
    expect(page.locator("#input-question")).to_have_value(MARKUP)
    drop(page, "notes", "<img id=x>.txt", MARKUP)
    expect(page.locator("#a-request")).to_contain_text("<data document")
    press(page, "Run")
    expect(page.locator(".reply")).to_contain_text(MARKUP)
    page.locator("#text").fill(f"{MARKUP}: 1")
    expect(page.locator(".pane-diagnostics .bad")).to_contain_text("<img id=x")
    assert_markup_is_escaped(page)

    page.goto("/new/experiment")
    for label in ["Id", "Arm a, the control", "Arm b", "Metric"]:
        page.get_by_label(label, exact=True).fill(MARKUP)
    press(page, "Start")
    assert_markup_is_escaped(page)


def test_a_client_key_cannot_sign_in_and_revoking_a_key_ends_its_session(sign_in, server):
    page = sign_in(server)
    (cookie,) = page.context.cookies()
    assert cookie["httpOnly"] and server.key not in cookie["value"]
    press(page, "Sign out")
    expect(page.locator("#key")).to_be_visible()
    page.context.add_cookies([cookie])
    assert page.goto("/prompts").status == 401

    for key in ["错误", server.command("keys", "create", "web")["key"]]:
        page.locator("#key").fill(key)
        press(page, "Sign in")
        expect(page.locator(".form-error")).to_contain_text("That is a client key")
    key = server.command("keys", "create", "ops", "--role=admin")["key"]
    wait_until(2, lambda: server.request("GET /v1/log", key=key)[0] == 200)
    page.locator("#key").fill(key)
    press(page, "Sign in")
    expect(page.locator(".empty")).to_contain_text("Nothing is published yet")
    server.command("keys", "revoke", "ops")
    wait_until(2, lambda: page.reload().status == 401)


def test_cross_site_requests_with_a_session_cookie_are_rejected(page, server):
    body = {"files": {"p.yaml": "system_prompt: Hi"}}
    console_header = {"x-cuecard-console": "1"}
    for headers, status in [
        ({}, 403),
        (console_header | {"sec-fetch-site": "same-site"}, 403),
        (console_header, 200),
    ]:
        assert page.request.post("/v1/prompts", data=body, headers=headers).status == status
    assert page.request.post("/console/session", headers=console_header).status == 401
    preflight_headers = {"origin": "http://127.0.0.1:1", "access-control-request-method": "POST"}
    preflight = page.request.fetch("/v1/prompts", method="OPTIONS", headers=preflight_headers)
    assert "access-control-allow-origin" not in preflight.headers
    policy = page.goto("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
