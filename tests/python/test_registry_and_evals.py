"""Tests the prompt registry, A/B tests, evals and the optimizer through the Python package."""

import pytest

import cuecard


@pytest.fixture
def engine(project):
    engine = cuecard.Engine(near=project)
    for text, label in [("One.", "production"), ("Two.", ())]:
        engine.publish(engine.build("p", system_prompt=text), label=label, author="tests")
    return engine


def test_a_loaded_prompt_follows_its_label_and_ab_test(engine):
    prompt = engine.load("p")
    assert engine.promote("p@2", message="Shorter")["previous"] == "1" and prompt.version == "2"
    with pytest.warns(cuecard.CuecardWarning, match="p@1 is deprecated"):
        engine.load("p@1")
    engine.rollback("p")
    assert [event["action"] for event in engine.log("p")][:2] == ["rollback", "promote"]
    assert engine.diff("p", "p@2")["changed"] and engine.prompts()[0]["labels"] == {
        "production": "1"
    }

    engine.publish(engine.build("p", system_prompt="Three."))
    engine.create_experiment("t1", {"a": "p", "b": "p@3"}, metric="stars", range=(1, 5))
    response = prompt.run({"input": "Hi"}, unit="s2")
    assert response.manifest["prompt"]["version"] == "3"
    assert engine.feedback(response.id, 4)["experiments"] == ["t1"]
    engine.record_file("t1", cuecard.File(b"unit,stars\ns2,5\n", "f.csv"))
    assert engine.stop("t1")["arms"][1]["mean"] == 4.5
    assert [call["id"] for call in engine.calls("p")] == [engine.call(response.id)["id"]]


def test_promote_and_rollback_reject_an_unexpected_version(engine):
    with pytest.raises(cuecard.RefusedError, match="2 was expected"):
        engine.promote("p@2", expect="2")
    engine.promote("p@2", expect="1")
    assert engine.rollback("p", expect="2")["version"] == "1"
    with pytest.raises(cuecard.RefusedError) as raised:
        engine.rollback("p", expect="2")
    assert raised.value.code == "unexpected-version"


def test_feedback_that_an_ab_test_does_not_count_warns(engine):
    engine.create_experiment("t1", {"a": "p@1", "b": "p@2"})
    response = engine.load("p").run({"input": "Hi"})
    with pytest.warns(cuecard.CuecardWarning, match="`t1`: the call had no unit"):
        assert engine.feedback(response.id, 1)["experiments"] == []


def test_functions_can_be_checks_and_an_exception_counts_as_an_error(engine):
    def is_short(case):
        return {"pass": len(case["output"]) < 4, "reason": f"{case['inputs']['input']} is long"}

    cases = [
        {"inputs": {"input": "Hi"}},
        {"inputs": {"input": "Hello"}},
        {"inputs": {"input": "Hi"}, "checks": [lambda _: 1 / 0]},
    ]
    run = engine.evaluate(
        {"checks": [is_short], "cases": cases},
        engine.build("p", system_prompt="New."),
        baseline="p",
    )
    assert (run.total, run.passed, run.errors, run.verdict) == (3, 1, 1, "inconclusive")
    assert "Hello is long" in run.report() and "ZeroDivisionError" in run.report("junit")
    assert next(engine.evals())["id"] == run["id"]


def test_the_optimizer_reports_no_gain_and_promotion_requires_a_passing_eval(engine, project):
    suite = {
        "cases": [{"inputs": {"input": str(number)}, "expected": "other"} for number in range(12)]
    }
    result = engine.optimize(suite, project / "better.yaml", prompt="p", rounds=1)
    assert result["output"] is None and result["summary"].startswith("Nothing better")
    engine.publish(engine.build("p", suite="main.yaml", system_prompt="One."), label="production")
    with pytest.raises(cuecard.GateError):
        engine.promote("p@2")
    cases = [{"inputs": {"input": str(number)}, "expected": str(number)} for number in range(30)]
    assert (
        engine.evaluate(
            {"cases": cases},
            engine.build("p", system_prompt="Two."),
            baseline="p",
            name="main.yaml",
        ).verdict
        == "pass"
    )
    engine.publish(engine.build("p", suite="main.yaml", system_prompt="Two."), label="production")
    assert engine.load("p").version == "4"


def test_a_case_may_hold_a_file_and_a_check_may_be_async(engine):
    async def mentions_ada(case):
        return "Ada" in case["output"]

    prompt = engine.build("f", inputs={"notes": "files"}, sections=[{"from": "notes"}])
    files = [cuecard.File(b"Ada", "notes.txt"), [b"Ada"], b"Bob"]
    cases = [{"inputs": {"notes": file}} for file in files]
    run = engine.evaluate({"checks": [mentions_ada], "cases": cases}, prompt)
    assert (run.passed, run.errors) == (2, 0)
