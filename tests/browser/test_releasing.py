"""Tests publishing, evaluating, A/B testing and rolling back prompts in the console."""

import re

import pytest
from playwright.sync_api import expect
from steps import confirm, drop, press

CASES = "input,expected\n" + "".join(f"Case {n},Case {n}\n" for n in range(40)) + "Odd,Even\n"


def promote(page, version, **fields):
    press(page.locator(f'tr[data-version="{version}"]'), "Promote…")
    confirm(page, "Promote", **fields)


def test_a_version_is_published_evaluated_promoted_and_rolled_back(page, server):
    server.publish("echo", suite="evals/cases.csv", system_prompt="Repeat it.")
    page.goto("/?prompt=echo")
    page.locator("#text").fill("suite: evals/cases.csv\nsystem_prompt: Repeat it exactly.")
    press(page, "Publish…")
    confirm(page, "Publish")
    promote(page, 2)
    expect(page.locator("dialog[open] .form-error")).to_contain_text(
        "has not been evaluated with it"
    )
    expect(page.locator("dialog[open] [name=override]")).to_be_visible()
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Diff").first.click()
    expect(page.locator(".diff td.good")).to_contain_text(["evals/cases.csv", "exactly"])
    page.go_back()
    page.get_by_role("link", name="Evaluate").first.click()
    drop(page, "files", "cases.csv", CASES)
    press(page, "Run the suite")
    expect(page.locator(".verdict h2")).to_have_text("The gate passes")
    expect(page.locator(".matrix tbody tr")).to_have_count(41)
    page.get_by_role("link", name="Failures").click()
    expect(page.locator(".matrix tbody tr")).to_contain_text(["input: Odd"])
    expect(page.locator(".matrix tbody tr")).to_have_count(1)

    page.get_by_role("link", name="Go to its versions").click()
    promote(page, 2, message="It passed")
    expect(page.locator(".labels strong")).to_have_text("2")
    expect(page.get_by_role("link", name="passed the gate")).to_be_visible()
    press(page, "Roll back to 1…")
    confirm(page, "Roll back")
    expect(page.locator(".labels strong")).to_have_text("1")
    assert server.ok("GET /v1/log")["events"][0]["author"] == "admin"


def test_a_stale_page_cannot_move_a_label(page, server):
    for text in ["One.", "Two.", "Three."]:
        server.publish("p", system_prompt=text)
    page.goto("/prompts/p")
    server.ok("POST /v1/prompts/p/labels/production/rollback")
    problem = page.locator("dialog[open] .form-error")

    press(page, "Roll back to 2…")
    confirm(page, "Roll back")
    expect(problem).to_contain_text("is 2, but 3 was expected")
    page.keyboard.press("Escape")
    promote(page, 1)
    expect(problem).to_contain_text("is 2, but 3 was expected")
    confirm(page, "Promote", label="staging")
    expect(page.locator(".labels strong")).to_have_text(["2", "1"])


def test_an_eval_shows_progress_and_can_be_stopped(page, server, provider):
    server.publish("echo", system_prompt="Repeat it.")
    page.goto("/new/eval?prompt=echo")
    drop(page, "files", "cases.csv", "input,expected\nHi,Hi\nsleep 60,Never\n")
    press(page, "Run the suite")
    expect(page.locator("#progress output")).to_have_text("1 / 2")
    press(page, "Stop")
    expect(page.locator("#progress")).to_be_hidden()


def test_an_ab_test_can_be_created_and_its_winner_promoted(page, server):
    server.publish("p", system_prompt="One.")
    server.publish("p", labels=[], system_prompt="Two.")
    page.goto("/new/experiment?prompt=p")
    page.get_by_label("Id", exact=True).fill("t1")
    page.get_by_label("Arm b").fill("p@2")
    page.get_by_label("Greatest value").fill("5")
    press(page, "Start")
    expect(page.locator(".verdict")).to_contain_text("No winner yet")
    for start in range(0, 300, 50):
        units = [f"u{number}" for number in range(start, start + 50)]
        arms = [
            server.ok("POST /v1/experiments/t1/assign", {"unit": unit})["arm"] for unit in units
        ]
        rows = [
            f"{unit},{(arm == 'b') * 2 + int(unit[1:]) % 3}"
            for unit, arm in zip(units, arms, strict=True)
        ]
        file = {"name": "f.csv", "text": "\n".join(["unit,value", *rows])}
        server.ok("POST /v1/experiments/t1/record", {"file": file})
    page.reload()
    expect(page.locator(".verdict")).to_contain_text("b wins")
    y_values = [
        float(point.split(",")[1])
        for point in page.locator("polygon").get_attribute("points").split()
    ]
    assert len(y_values) == 12 and y_values[6] - y_values[5] < (y_values[11] - y_values[0]) / 2
    press(page, "Stop and promote…")
    confirm(page, "Promote")
    expect(page.locator("h1")).to_contain_text("stopped")
    assert server.ok("GET /v1/versions/p")["version"] == "2"


def test_an_eval_reports_unused_files_and_that_it_does_not_count_for_promotion(page, server):
    server.publish("echo", suite="evals/main.yaml", system_prompt="Repeat it.")
    server.publish("echo", labels=[], system_prompt="Repeat it exactly.")
    page.goto("/new/eval?prompt=echo@2")
    drop(page, "files", "用例.csv", CASES)
    drop(page, "files", "more.csv", CASES)
    press(page, "Run the suite")
    expect(page.locator(".form-error")).to_contain_text("names more.csv")
    page.reload()
    press(page, "Remove more.csv")
    press(page, "Run the suite")
    expect(page.locator(".verdict")).to_contain_text("Does not count for a promotion")


def test_a_call_opens_in_the_playground_and_becomes_an_eval_case(sign_in, demo):
    page = sign_in(demo)
    page.goto("/calls?prompt=support")
    page.locator("tbody a").first.click()
    page.get_by_role("link", name="Open in the playground").click()
    expect(page.locator("#input-question")).not_to_have_value("")
    page.go_back()
    page.get_by_role("link", name="Make an eval case").click()
    press(page, "Run the suite")
    expect(page.get_by_role("row", name="Passed")).to_contain_text("1 / 1")


@pytest.mark.parametrize(("locale", "word"), [("en-GB", "simulated"), ("zh-CN", "模拟")])
def test_every_demo_page_has_a_banner_and_fits_a_phone_screen(sign_in, demo, locale, word):
    page = sign_in(demo, locale=locale, viewport={"width": 360, "height": 740})
    paths = ["/"]
    seen_patterns = {""}
    for path in paths:
        assert page.goto(path).ok, path
        expect(page.locator(".demo")).to_contain_text(word)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        for link in page.locator("a[href^='/']").evaluate_all("all => all.map(a => a.href)"):
            pattern = re.sub(r"(?<=s/)[^?]+|=[^&]*", "*", link)
            if pattern not in seen_patterns:
                paths.append(link)
            seen_patterns.add(pattern)
    assert len(paths) > 15
