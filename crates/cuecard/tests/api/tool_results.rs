//! Shortening tool results by their content, and the invariants of a history under any budget.

use cuecard::manifest::Status;
use cuecard::{Compiled, Inputs, Message, Options, Role};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::history::chat;
use crate::{compile, prompt, sent_locators, text, tool_exchange, with_budget};

fn shortened(task: &str, result: &str, budget: usize) -> Compiled {
    let history = [vec![Message::user(task)], tool_exchange(1, result).into()].concat();
    compile(&chat(""), &Inputs::new().messages("history", history), &with_budget(budget)).unwrap()
}

fn assert_has(compiled: &Compiled, parts: &[&str]) {
    let sent = text(compiled);
    assert!(parts.iter().all(|part| sent.contains(part)), "{parts:?} in {sent}");
}

fn orders(numbers: std::ops::Range<usize>) -> String {
    let order = |number| json!({"id": format!("A-{}", 1000 + number), "price": 10.5, "note": "Leave it with the neighbour if nobody is home."});
    serde_json::to_string_pretty(&json!({"orders": Value::from_iter(numbers.map(order))})).unwrap()
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

#[test]
fn json_becomes_rows_and_loses_its_identifiers_last() {
    let compiled = shortened("List them.", &orders(0..40), 600);
    assert_has(
        &compiled,
        &[r#""columns":["id","price"]"#, r#"["A-1039",10.5]"#, "[fields left out: note]"],
    );
    let item =
        compiled.manifest.pieces.iter().find(|item| item.status == Status::Truncated).unwrap();
    assert_eq!(item.omitted, ["$.orders[*].note"]);
}

#[test]
fn numbers_in_json_are_sent_as_they_were_written() {
    let record = |number| {
        format!(
            r#"{{"id": 9007199254740993{number}, "rate": 1.10, "about": "{}"}}"#,
            "word ".repeat(200)
        )
    };
    assert_has(
        &shortened("Go.", &format!("[{}]", [1, 2, 3].map(record).join(",")), 300),
        &["[90071992547409932,1.10]"],
    );
}

#[test]
fn a_log_is_grouped_and_keeps_its_errors_and_traces() {
    let log = lines(900, |number| match number {
        450 => "2027-01-04 10:00:07 ERROR payment failed\n    at Billing.charge(Billing.java:88)"
            .into(),
        600 => "2027-01-04 10:00:08 错误 数据库连接超时".into(),
        _ if number % 2 == 0 => format!("2027-01-04 10:00:01 INFO served request {number} in 3 ms"),
        _ => format!("2027-01-04 10:00:02 INFO 用户{number}登录成功"),
    });
    assert_has(
        &shortened("Why?", &log, 400),
        &["×448", "×450", "payment failed", "Billing.java:88", "数据库连接超时"],
    );
}

#[test]
fn test_output_keeps_its_failures() {
    let output = lines(600, |number| match number {
        300 => "---- refunds::rounding stdout ----\nassertion failed: left 3, right 4\n".into(),
        _ => format!("test orders::case_{number} ... ok"),
    });
    assert_has(
        &shortened("Run the tests.", &output, 300),
        &["refunds::rounding", "left 3, right 4", "left out"],
    );
}

#[test]
fn diffs_and_search_results_keep_every_file_name() {
    let diff = lines(12, |file| {
        format!(
            "diff --git a/src/m{file}.rs b/src/m{file}.rs\n@@ -1 +1,80 @@\n{}",
            "+let x = 1;\n".repeat(80)
        )
    });
    let matches = lines(600, |number| {
        format!("src/m{}.rs:{number}:    let total = price * count;", number / 50)
    });
    for result in [diff, matches] {
        let sent = text(&shortened("Review.", &result, 400));
        assert!((0..12).all(|file| sent.contains(&format!("src/m{file}.rs"))), "{sent}");
    }
}

#[test]
fn other_text_keeps_its_ends_and_what_the_task_mentions() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut prose: Vec<String> = (0..400)
        .map(|_| {
            (0..12)
                .map(|_| rng.choice("山川日月风雨花草鸟鱼".chars().collect::<Vec<_>>()).unwrap())
                .collect()
        })
        .collect();
    prose[200] = "保修期为两年。".into();
    assert_has(
        &shortened("保修期多久？", &prose.join("\n"), 400),
        &[&prose[0], &prose[200], &prose[399]],
    );
}

#[test]
fn a_value_is_masked_even_if_shortening_separates_it_from_its_label() {
    let user = |number| json!({"id": number, "password": format!("hunter{number}xyZ9"), "about": "word ".repeat(40)});
    let sent = text(&shortened("Go.", &Value::from_iter((0..12).map(user)).to_string(), 450));
    assert!(sent.contains("columns") && !sent.contains("hunter"), "{sent}");
}

#[test]
fn json_strings_are_scanned_as_they_read_when_decoded() {
    let content =
        format!("user,password\nbob,Qw8rTy77zz\n{}", lines(600, |number| format!("u{number},")));
    assert!(
        !text(&shortened("Go.", &json!({"content": content}).to_string(), 500))
            .contains("Qw8rTy77zz")
    );
    let hidden = format!(r#"{{"content": "a\u202eb\n{}"}}"#, "line\\n".repeat(900));
    assert!(!text(&shortened("Go.", &hidden, 500)).contains('\u{202e}'));
}

#[test]
fn json_spends_its_spare_tokens_on_errors_and_relevant_records() {
    let hit = |number| json!({"id": number, "content": format!("{}{}", "Nothing here. ".repeat(90), if number == 2 { "The warranty is two years." } else { "" })});
    assert_has(
        &shortened("Which warranty?", &Value::from_iter((0..6).map(hit)).to_string(), 700),
        &["two years"],
    );
    let entry = |number| {
        json!({"id": format!("r-{number}00"), "level": if number == 250 { "ERROR" } else { "INFO" }, "text": format!("step {number}")}).to_string()
    };
    assert_has(&shortened("Go.", &lines(400, entry), 500), &["step 250"]);
}

#[test]
fn json_keeps_a_record_that_reports_an_error_in_chinese() {
    let record = |number| serde_json::json!({"id": format!("J-{number}"), "状态": if number == 90 { "失败" } else { "成功" }, "说明": format!("第{number}项的详细说明")});
    let result = serde_json::Value::from_iter((0..150).map(record)).to_string();
    assert_has(&shortened("情况如何？", &result, 600), &["第90项的详细说明"]);
}

#[test]
fn a_log_does_not_merge_different_outcomes() {
    let outcomes = [
        "INFO job 1 result=ok",
        "INFO job 2 result=failed",
        "INFO \"GET / HTTP/1.1\" 200 5",
        "INFO \"GET / HTTP/1.1\" 500 5",
    ];
    let log = lines(400, |number| format!("10:00:01 {}", outcomes[number % 4]));
    assert_has(&shortened("Go.", &log, 300), &outcomes);
    let tests = lines(400, |number| {
        format!("tests/a.py::test_{number} {}", if number == 200 { "FAILED" } else { "PASSED" })
    });
    assert_has(&shortened("Go.", &tests, 300), &["test_200 FAILED"]);
}

#[test]
fn listed_identifiers_are_whole_and_never_secret() {
    let arguments = json!({"csv": "user,password\nbob,Qw8rTy77zz\n", "note": "x\nORD-7788 https://a.example/x?id=77", "id": 4821});
    let call =
        Message::calling(vec![cuecard::inputs::ToolCall::new("a", "save", arguments.to_string())]);
    let mut history = vec![Message::user("Go."), call, Message::tool_result("a", "Done.")];
    history.extend((0..40).flat_map(|step| tool_exchange(step, "Done.")));
    let compiled =
        compile(&chat(""), &Inputs::new().messages("history", history), &with_budget(700)).unwrap();
    assert_has(&compiled, &["\nORD-7788 https://a.example/x?id=77 4821\n"]);
}

fn agent_history(steps: usize) -> Vec<Message> {
    let exchanges =
        (0..steps).flat_map(|step| tool_exchange(step, &orders(10 * step..10 * step + 10)));
    [Message::user("Check all orders.")].into_iter().chain(exchanges).collect()
}

#[test]
fn old_results_are_shortened_before_any_turn_is_dropped() {
    let compiled = compile(
        &chat(""),
        &Inputs::new().messages("history", agent_history(10)),
        &with_budget(2600),
    )
    .unwrap();
    assert!(sent_locators(&compiled, "history").len() == 21);
    assert_has(&compiled, &["A-1000", &orders(90..100)]);
}

#[test]
fn the_identifiers_of_dropped_turns_are_listed() {
    let compiled = compile(
        &chat(""),
        &Inputs::new().messages("history", agent_history(14)),
        &with_budget(1600),
    )
    .unwrap();
    assert!(sent_locators(&compiled, "history").len() < 29);
    assert_has(&compiled, &["identifiers in those turns", "A-1000"]);
}

#[test]
fn a_large_result_leaves_a_share_for_a_section_of_equal_priority() {
    let prompt = prompt(
        "inputs: {history: messages, found: chunks}\nsections: [{from: history, priority: 1}, {from: found, priority: 1}]",
    );
    let history = [
        agent_history(1),
        tool_exchange(9, &orders(0..900)).into(),
        vec![Message::assistant("Done.")],
    ]
    .concat();
    let chunks = Value::from_iter(
        (0..200).map(|number| json!({"text": format!("Rule {number} applies."), "source": "a"})),
    );
    let compiled = compile(
        &prompt,
        &Inputs::new().messages("history", history).set("found", chunks),
        &with_budget(2000),
    )
    .unwrap();
    let sections = compiled.manifest.sections.iter().filter(|section| section.priority.is_some());
    assert!(sections.clone().all(|section| section.tokens > 600), "{:?}", Vec::from_iter(sections));
}

/// Returns turns that may follow any others.
fn some_turns(number: usize, kind: usize, size: usize) -> Vec<Message> {
    let words = format!("Parcel P-{number}77 包裹 ").repeat(size);
    match kind {
        0 => vec![Message::user(words)],
        1 => vec![Message::assistant(words)],
        2 => tool_exchange(number, &orders(0..size)).into(),
        _ => {
            tool_exchange(number, &lines(size * 3, |line| format!("10:00:01 INFO 第{line}步 done")))
                .into()
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(20), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_request_fits_and_keeps_calls_with_their_results(
        parts in prop::collection::vec((0..4_usize, 1..30_usize), 1..24),
        keys in prop::sample::subsequence(vec!["rank_by: [q, history]", "keep_first: 2", "limit: 14", "max_tokens: 900", "step: 50", "tool_results: {keep_last: 2}"], 0..4),
        model in prop::sample::select(vec!["openai/gpt-5.4-mini", "anthropic/claude-sonnet-5-5", "gemini/gemini-2.5-flash", "deepseek/deepseek-chat"]),
        has_question: bool,
        budget in 150..3000_usize,
    ) {
        let turns = parts.iter().enumerate().flat_map(|(number, &(kind, size))| some_turns(number, kind, size));
        let inputs = Inputs::new().messages("history", Vec::from_iter([Message::user("Start.")].into_iter().chain(turns)));
        let inputs = if has_question { inputs.set("q", "Where is P-377?") } else { inputs };
        let compiled = match compile(&chat(&keys.join(", ")), &inputs, &Options { model: Some(model.into()), ..with_budget(budget) }) {
            Ok(compiled) => compiled,
            Err(error) => {
                prop_assert!(["budget-required", "empty-request"].contains(&error.first().code.as_str()), "{error}");
                return Ok(());
            }
        };
        prop_assert!(compiled.manifest.tokens.used <= budget);
        let messages = compiled.request.chat_messages();
        prop_assert!(messages.iter().find(|message| message.role != Role::System).is_none_or(|first| first.role == Role::User));
        let calls = messages.iter().map(|message| message.tool_calls.first().map(|call| &call.id));
        let results = messages.iter().skip(1).map(|message| message.tool_call_id.as_ref()).chain([None]);
        prop_assert!(calls.eq(results));
    }
}
