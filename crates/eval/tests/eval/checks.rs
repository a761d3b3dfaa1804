//! Parsing checks, and grading responses with them.

use cuecard_core::ToolCall;
use cuecard_eval::{Check, CheckOutcome, CheckResult, CheckSpec, ModelResponse, NoServices};
use serde_json::{Value, json};

fn spec(kind: &str, value: Value) -> CheckSpec {
    CheckSpec { kind: kind.into(), value, ..CheckSpec::default() }
}

fn grade(spec: &CheckSpec, response: ModelResponse<'_>) -> CheckResult {
    Check::new(spec).unwrap().grade(&response, &NoServices).unwrap()
}

fn response_text(text: &str) -> ModelResponse<'_> {
    ModelResponse { text, ..ModelResponse::default() }
}

#[test]
fn three_of_five_keywords_pass_in_any_letter_case_and_two_fail() {
    let keywords = spec("keywords", json!(["Refund", "order", "退款", "days", "card"]));
    let [three, two] = ["REFUND of the Order, 退款", "refund the order"]
        .map(|text| grade(&keywords, response_text(text)));
    assert_eq!([(three.passed, three.score), (two.passed, two.score)], [(true, 0.6), (false, 0.4)]);
    assert_eq!(two.reason.as_deref(), Some("it lacks `退款`, `days`, `card`"));

    let forbidden = grade(
        &spec("forbidden-keywords", json!(["promise", "guarantee"])),
        response_text("I GUARANTEE it."),
    );
    assert_eq!(
        (forbidden.passed, &*forbidden.dimension, forbidden.reason.as_deref()),
        (false, "safety", Some("it holds `guarantee`"))
    );
}

#[test]
fn promptfoo_cells_and_their_negations_give_opposite_results() {
    for (cell, good, bad) in [
        ("equals: 89.90", " 89.90\n", "89.9"),
        (
            r#"equals: {"a": [1, 2], "b": 2}"#,
            r#"{"b":2.0,"a":[1,2]}"#,
            r#"{"a":[1,2],"b":2,"c":3}"#,
        ),
        ("contains: a: b", "say a: b", "say A: B"),
        ("icontains: ÄRGER", "viel ärger", "arger"),
        ("contains-any: cat, 狗", "热狗", "Cat"),
        (r#"contains-any: few, "1,000""#, "1,000", "000"),
        ("contains-all: cat, dog", "dog cat", "dog"),
        ("starts-with: Dear", "Dear all", "My Dear"),
        (r"regex: ^\d{3}$", "123", "1234"),
        ("is-json", "[1]", "```json\n[1]\n```"),
        (r#"is-json: {"required": ["a"]}"#, r#"{"a": 1}"#, "{}"),
        ("keywords(0.5): a1, b2", "A1", "c3"),
    ] {
        for (not, passes) in [("", [true, false]), ("not-", [false, true])] {
            let spec = CheckSpec::from_cell(&format!("{not}{cell}")).unwrap();
            assert_eq!(
                [good, bad].map(|text| grade(&spec, response_text(text)).passed),
                passes,
                "{not}{cell}"
            );
        }
    }
}

#[test]
fn any_other_cell_is_the_expected_text_unless_it_names_an_unsupported_check() {
    for cell in ["Paris", "cost", "python", "note: see above", "12:30", "top-up"] {
        assert_eq!(CheckSpec::from_cell(cell).unwrap(), CheckSpec::equals(cell.into()));
    }
    for cell in
        ["javascript: output.length > 3", "levenshtein(3): cat", "file://check.py", "contains-json"]
    {
        assert_eq!(
            Check::new(&CheckSpec::from_cell(cell).unwrap()).unwrap_err().code,
            "unknown-check"
        );
    }
}

#[test]
fn a_check_that_could_never_fail_or_is_misspelled_is_rejected() {
    for (kind, value) in [
        ("contains", json!("")),
        ("contains", json!(["a"])),
        ("keywords", json!([])),
        ("contains-any", json!(["a", ""])),
        ("equals", Value::Null),
        ("regex", json!("(")),
        ("latency", Value::Null),
        ("is-json", json!({"type": "text"})),
        ("tool-call", json!({"name": "a", "args": {}})),
    ] {
        assert_eq!(Check::new(&spec(kind, value)).unwrap_err().code, "invalid-check", "{kind}");
    }
    assert_eq!(
        Check::new(&spec("not-contians", json!("a"))).unwrap_err().hint.unwrap(),
        "did you mean `contains`?"
    );
    assert!(
        Check::new(&CheckSpec { threshold: Some(60.0), ..spec("keywords", json!("a")) }).is_err()
    );
}

#[test]
fn a_missing_response_field_fails_a_check_and_its_negation() {
    let passes_on_field = |kind, field: &str| {
        grade(
            &CheckSpec { field: Some(field.into()), ..spec(kind, json!("true")) },
            response_text(r#"{"items": [{"late": true}]}"#),
        )
        .passed
    };
    assert_eq!(
        [
            passes_on_field("equals", "items.0.late"),
            passes_on_field("equals", "items.1.late"),
            passes_on_field("not-equals", "items.1.late")
        ],
        [true, false, false]
    );
}

#[test]
fn latency_cost_citations_and_tool_calls_are_checked() {
    let calls = [ToolCall::new("1", "refund", r#"{"order": "A-1", "amount": 5.0}"#)];
    let cited = ["r.csv#row:12".to_owned()];
    let response = ModelResponse {
        latency_ms: 900.0,
        cost: Some(0.002),
        tool_calls: &calls,
        citations: &cited,
        ..ModelResponse::default()
    };
    for (kind, good, bad) in [
        ("latency", json!("1000"), json!(800)),
        ("cost", json!(0.002), json!(0.001)),
        ("citations", json!("r.csv"), json!("r.csv#row:1")),
        ("tool-call", json!("refund"), json!("cancel")),
        (
            "tool-call",
            json!({"name": "refund", "arguments": {"amount": 5}}),
            json!({"name": "refund", "arguments": {"order": "A-2"}}),
        ),
    ] {
        assert_eq!(
            [good, bad].map(|value| grade(&spec(kind, value), response).passed),
            [true, false],
            "{kind}"
        );
    }
    assert!(
        !grade(
            &spec("citations", Value::Null),
            ModelResponse { unsent_citations: &cited, ..response }
        )
        .passed
    );
    assert_eq!(
        Check::new(&spec("not-cost", json!(1)))
            .unwrap()
            .grade(&response_text(""), &NoServices)
            .unwrap_err()
            .code,
        "no-price"
    );
}

#[test]
fn case_fields_are_substituted_into_a_check() {
    let price = json!("1.5 (net)");
    let words = json!(["a", "b"]);
    let find = |name: &str| {
        [("price", &price), ("words", &words)]
            .into_iter()
            .find(|(field, _)| *field == name)
            .map(|(_, value)| value)
    };
    let filled =
        |kind, value: &str| spec(kind, value.into()).with_fields(&find).map(|spec| spec.value);
    assert_eq!(
        [filled("regex", "^{{price}}$").unwrap(), filled("keywords", "{{ words }}").unwrap()],
        [json!(r"^1\.5 \(net\)$"), words.clone()]
    );
    assert!(filled("contains", "{{ cost }}").is_err());
}

#[test]
fn an_incomplete_or_malformed_verdict_is_rejected() {
    for verdict in [
        json!({"reason": "fine"}),
        json!({"pass": "false"}),
        json!({"pass": true, "score": 7}),
        json!("yes"),
        json!(null),
    ] {
        assert_eq!(CheckOutcome::try_from(&verdict).unwrap_err().code, "no-verdict", "{verdict}");
    }
    assert_eq!(CheckOutcome::try_from(&json!(0.25)).unwrap().score, Some(0.25));
}

#[test]
fn a_value_that_would_be_misread_is_rejected() {
    for (kind, value) in [
        ("forbidden-keywords", json!(["file://banned.txt"])),
        ("forbidden-keywords", json!("promise, file://banned.txt")),
        ("forbidden-keywords", json!([["promise", "guarantee"]])),
        ("not-equals", json!("file://answer.txt")),
        ("contains-any", json!("1,000")),
        ("contains-all", json!("refund, $1,250,000.50")),
        ("keywords", json!("12,50 €")),
        ("not-regex", json!("/refund/i")),
        ("not-regex", json!("/refund/")),
        ("not-regex", json!("\u{8}refund")),
        ("regex", json!("refund|")),
        ("contains-any", json!([1, 0.0])),
        ("contains-any", json!([1, 500])),
        ("not-contains", json!(r#"["promise", "guarantee"]"#)),
        ("is-json", json!({})),
        ("is-json", json!({"properties": {"team": {"description": "Who"}}})),
        ("is-json", json!({"type": "array", "required": ["team"]})),
        ("not-starts-with", json!(" Sorry")),
        ("not-tool-call", json!({"name": "refund", "arguments": "{}"})),
        ("is-json", json!({"type": "object", "requried": ["team"]})),
        ("is-json", json!({"items": {"anyOf": [{"properties": {"a": {"typ": "string"}}}]}})),
        ("is-json", json!({"team": "string"})),
        ("is-json", json!({"title": "string", "description": "string"})),
        ("is-json", json!({"format": "emial"})),
    ] {
        assert_eq!(
            Check::new(&spec(kind, value.clone())).unwrap_err().code,
            "invalid-check",
            "{value}"
        );
    }
    for (kind, value) in [
        ("contains-any", json!("1,2,3")),
        ("contains-any", json!("100, 200")),
        ("contains-any", json!(["1,000"])),
        ("is-json", json!({"properties": {"requried": {"const": {"any": 1}}}, "x-note": "a"})),
    ] {
        Check::new(&spec(kind, value)).unwrap();
    }
}

#[test]
fn forbidden_text_is_found_in_tool_arguments_and_json_escapes() {
    let calls = [ToolCall::new("1", "send", r#"{"mail": {"lines": ["We \u4fdd\u8bc1\nit"]}}"#)];
    for response in [
        ModelResponse { tool_calls: &calls, ..response_text("") },
        ModelResponse { tool_calls: &calls, ..response_text("Sent.") },
        response_text(r#"{"answer": "We \u4fdd\u8bc1\nit"}"#),
        response_text(r#"Here: {"inner": "{\"a\": \"We \\u4fdd\\u8bc1\\nit\"}"}"#),
    ] {
        for (kind, value) in
            [("forbidden-keywords", "保证"), ("not-contains", "保证"), ("not-regex", r"保证\sit")]
        {
            assert!(!grade(&spec(kind, value.into()), response).passed, "{kind}: {response:?}");
        }
        assert!(grade(&spec("not-contains", "mail".into()), response).passed);
    }
    let contains = |text| {
        grade(
            &spec("contains", "保证".into()),
            ModelResponse { tool_calls: &calls, ..response_text(text) },
        )
        .passed
    };
    assert_eq!([contains(""), contains("Sent.")], [true, false]);
}

#[test]
fn a_made_up_citation_does_not_excuse_a_forbidden_one() {
    let citations = ["secret.csv#row:1".to_owned()];
    let unsent_citations = ["other.csv#row:1".to_owned()];
    let response = ModelResponse {
        citations: &citations,
        unsent_citations: &unsent_citations,
        ..response_text("")
    };
    assert!(!grade(&spec("not-citations", "secret.csv".into()), response).passed);
}
