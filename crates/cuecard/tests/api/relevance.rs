//! Choosing turns and tools by relevance, pinning opening turns, and `min_score`.

use cuecard::manifest::{KeptAs, Reason};
use cuecard::{Compiled, Inputs, Message, Options};
use serde_json::{Value, json};

use crate::history::chat;
use crate::{compile, prompt, sent_locators, text, tool_exchange, with_budget};

/// Returns 100 exchanges of small talk, of which the 11th and the 41st state the `facts`.
fn long_chat(small_talk: &str, facts: [&str; 2]) -> Vec<Message> {
    let exchange = |number| {
        let said = match number {
            10 => facts[0].to_owned(),
            40 => facts[1].to_owned(),
            _ => format!("{number}: {small_talk}"),
        };
        [Message::user(said), Message::assistant(format!("OK {number}."))]
    };
    (0..100).flat_map(exchange).collect()
}

fn english_chat() -> Vec<Message> {
    long_chat(
        "The weather stayed mild all day.",
        ["My daughter is allergic to peanuts.", "Her allergy pen is in the blue bag."],
    )
}

fn ask(keys: &str, history: Vec<Message>, question: &str, budget: usize) -> Compiled {
    compile(
        &chat(keys),
        &Inputs::new().messages("history", history).set("q", question),
        &with_budget(budget),
    )
    .unwrap()
}

fn assert_in_order(sent: &str, parts: &[&str]) {
    let positions: Vec<_> = parts
        .iter()
        .map(|part| sent.find(part).unwrap_or_else(|| panic!("no {part} in {sent}")))
        .collect();
    assert!(positions.is_sorted(), "{sent}");
}

#[test]
fn relevant_turns_are_recalled_in_order_after_the_recent_ones() {
    let compiled = ask("rank_by: q", english_chat(), "Is the pen for the peanuts?", 500);
    assert_in_order(
        &text(&compiled),
        &[
            "[earlier turns left out]",
            "OK 99.",
            "[Excerpts",
            "allergic",
            "[…]",
            "blue bag",
            "[End of",
            "Is the pen",
        ],
    );
    let item = |locator| {
        compiled
            .manifest
            .pieces
            .iter()
            .find(|item| item.locator.as_deref() == Some(locator))
            .unwrap()
    };
    assert_eq!(item("turn:200").kept_as, Some(KeptAs::Recent));
    assert_eq!(item("turn:21").kept_as, Some(KeptAs::Relevant));
    assert!(item("turn:21").rank.unwrap() <= 2);
    assert!(compiled.manifest.pieces.iter().any(|item| item.reason == Some(Reason::Relevance)));
}

#[test]
fn chinese_turns_are_recalled() {
    let history =
        long_chat("今天天气一直很温和。", ["我女儿对花生过敏。", "发票抬头是星辰科技有限公司。"]);
    assert!(
        text(&ask("rank_by: q", history.clone(), "孩子能吃花生吗？", 400)).contains("花生过敏")
    );
    assert!(text(&ask("rank_by: q", history, "发票开给谁？", 400)).contains("星辰科技"));
}

#[test]
fn nothing_changes_while_everything_fits() {
    let [ranked, plain] =
        ["rank_by: q, keep_first: 2", ""].map(|keys| ask(keys, english_chat(), "Peanuts?", 9000));
    assert_eq!(ranked.request, plain.request);
}

#[test]
fn another_question_changes_only_what_follows_the_cache_breakpoint() {
    let options =
        Options { model: Some("anthropic/claude-sonnet-5-5".into()), ..with_budget(1500) };
    let cached_part = |question: &str| {
        let inputs = Inputs::new().messages("history", english_chat()).set("q", question);
        let body =
            json!(compile(&chat("rank_by: q"), &inputs, &options).unwrap().request)["messages"]
                .to_string();
        body[..body.rfind("cache_control").unwrap()].to_owned()
    };
    assert_eq!(cached_part("Which peanuts?"), cached_part("Which blue bag?"));
    assert!(cached_part("Which peanuts?").ends_with(r#"OK 99.",""#));
}

#[test]
fn opening_turns_are_pinned() {
    assert_in_order(
        &text(&ask("keep_first: 2", english_chat(), "Well?", 300)),
        &["0: The", "OK 0.", "[earlier turns left out]", "OK 99."],
    );
}

#[test]
fn an_agent_keeps_its_first_task_unless_told_not_to() {
    let mut history = vec![Message::user("Move the site to the new host.")];
    history.extend(tool_exchange(0, "Done."));
    history.extend(english_chat());
    assert!(text(&ask("", history.clone(), "Well?", 300)).contains("new host"));
    assert!(!text(&ask("keep_first: 0", history, "Well?", 300)).contains("new host"));
}

#[test]
fn min_score_leaves_a_large_window_unfilled() {
    let keys = "rank_by: q, min_score: 0.5";
    let history = [english_chat(), long_chat("It rained.", ["Hello.", "Goodbye."])].concat();
    let found = ask(keys, history.clone(), "peanuts", 9000);
    assert!(text(&found).contains("allergic") && !text(&found).contains("blue bag"));
    assert!(text(&ask(keys, history, "volcano", 9000)).contains("Nothing relevant was found"));

    let files = prompt(
        "inputs: {found: chunks, q: text}\nsections: [{from: found, rank_by: q, min_score: 0.5}]",
    );
    let chunks = json!([{"text": "Refunds take a week.", "source": "a"}, {"text": "We open at nine.", "source": "a"}]);
    let sent = |question: &str| {
        text(
            &compile(
                &files,
                &Inputs::new().set("found", chunks.clone()).set("q", question),
                &with_budget(900),
            )
            .unwrap(),
        )
    };
    assert!(sent("refunds").contains("a week") && !sent("refunds").contains("nine"));
    assert!(sent("volcano").contains("Nothing relevant was found in found"));
}

#[test]
fn the_model_is_told_when_no_tool_is_relevant() {
    let prompt = prompt(
        "inputs: {tools: tools, q: text}\nsections: [{from: tools, rank_by: q, min_score: 0.5}, {text: '{{ q }}'}]",
    );
    let tools = json!([{"type": "function", "function": {"name": "refund"}}]);
    let sent = |question: &str| {
        text(
            &compile(
                &prompt,
                &Inputs::new().set("tools", tools.clone()).set("q", question),
                &with_budget(900),
            )
            .unwrap(),
        )
    };
    assert!(sent("volcano").contains("No relevant tool was found"));
    assert!(!sent("refund").contains("No relevant tool"));
}

#[test]
fn tools_are_chosen_by_relevance_and_sent_in_their_given_order() {
    let tool = |(name, description)| json!({"type": "function", "function": {"name": name, "description": description, "parameters": {"type": "object"}}});
    let tools: Value = [
        ("send_mail", "Sends a message"),
        ("getForecast", "查询城市的天气"),
        ("convert", "Converts between currencies"),
        ("book_table", "Reserves a table"),
        ("look_up", "Finds a parcel"),
    ]
    .into_iter()
    .map(tool)
    .collect();
    let prompt = prompt(
        "inputs: {tools: tools, history: messages, q: text}\nsections: [{from: tools, rank_by: q, limit: 3}, {from: history}, {text: '{{ q }}'}]",
    );
    let history = [vec![Message::user("Hi")], tool_exchange(0, "Done.").into()].concat();
    let mut options = with_budget(2000);
    options.parameters.insert(
        "tool_choice".into(),
        json!({"type": "function", "function": {"name": "book_table"}}),
    );
    let sent = |question: &str| {
        let inputs = Inputs::new()
            .set("tools", tools.clone())
            .messages("history", history.clone())
            .set("q", question);
        sent_locators(&compile(&prompt, &inputs, &options).unwrap(), "tools")
    };
    assert_eq!(sent("Which currency?"), ["tool:convert", "tool:book_table", "tool:look_up"]);
    assert_eq!(sent("上海天气如何？")[0], "tool:getForecast");
    assert_eq!(sent("The forecast, please")[0], "tool:getForecast");
}
