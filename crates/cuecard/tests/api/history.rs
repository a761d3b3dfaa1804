//! Trimming a chat history to the token budget while keeping its prefix cacheable.

use cuecard::{Inputs, Message, Prompt, Role};

use crate::{compile, prompt, text, tool_exchange, with_budget};

/// Returns a chat prompt whose history section also has the YAML `section_keys`.
pub(crate) fn chat(section_keys: &str) -> Prompt {
    prompt(&format!(
        "inputs: {{history: messages, q: {{type: text, optional: true}}}}\n\
         sections:\n\
         - {{role: system, text: Be brief.}}\n\
         - {{from: history, priority: 1, {section_keys}}}\n\
         - {{when: q, text: '{{{{ q }}}}'}}"
    ))
}

#[test]
fn a_tool_call_and_its_result_are_kept_or_dropped_together_at_every_budget() {
    let mut history = Vec::new();
    for round in 0..3 {
        history.push(Message::user(format!("Where is parcel {round}?")));
        history.extend(tool_exchange(round, "In the depot, waiting for a van."));
        history.push(Message::assistant("It is in the depot."));
    }
    let inputs = Inputs::new().messages("history", history.clone()).set("q", "And now?");
    let prompt = chat("step: 1, keep_first: 0");
    let mut lengths = std::collections::BTreeSet::new();
    for tokens in 75..400 {
        let compiled = compile(&prompt, &inputs, &with_budget(tokens)).unwrap();
        let [_system, turns @ .., question] = &compiled.request.chat_messages()[..] else {
            panic!()
        };
        assert!(question.texts().any(|text| text.contains("And now?")));
        let is_note = |turn: &Message| turn.texts().any(|text| text.starts_with("[earlier turns"));
        let turns = &turns[usize::from(turns.first().is_some_and(is_note))..];
        let tail = &history[history.len() - turns.len()..];
        let outline =
            |turn: &Message| (turn.role, turn.tool_calls.clone(), turn.tool_call_id.clone());
        assert!(turns.iter().map(outline).eq(tail.iter().map(outline)));
        lengths.insert(turns.len());
    }
    assert_eq!(Vec::from_iter(lengths), [0, 4, 8, 12]);
}

#[test]
fn an_agent_loop_keeps_the_request_and_the_newest_exchange() {
    let mut history =
        vec![Message::user("Hello"), Message::assistant("Hi"), Message::user("Fix the build.")];
    history.extend(
        (1..=60)
            .flat_map(|step| tool_exchange(step, &format!("step {step}: {}", "log ".repeat(50)))),
    );
    let compiled =
        compile(&chat(""), &Inputs::new().messages("history", history), &with_budget(1000))
            .unwrap();
    let [_system, _first_task, _gap, request, _later_gap, exchanges @ ..] =
        &compiled.request.chat_messages()[..]
    else {
        panic!()
    };
    assert_eq!(request, &Message::user("Fix the build."));
    let results: Vec<_> = exchanges.iter().filter_map(|turn| turn.tool_call_id.clone()).collect();
    let newest: Vec<_> = (61 - results.len()..=60).map(|step| format!("call_{step}")).collect();
    assert!((6..60).contains(&results.len()) && results == newest);
    assert_eq!((exchanges[0].role, exchanges.last().unwrap().role), (Role::Assistant, Role::Tool));
}

#[test]
fn an_oversized_tool_result_is_shortened_unless_its_section_is_required() {
    let log = format!("FIRST {} LAST", "line ".repeat(5000));
    let history = [vec![Message::user("Build it.")], tool_exchange(1, &log).into()].concat();
    let inputs = Inputs::new().messages("history", history);
    let required = prompt("inputs: {history: messages}\nsections: [{from: history}]");
    assert_eq!(
        compile(&required, &inputs, &with_budget(500)).unwrap_err().first().code,
        "budget-required"
    );
    for keys in ["", "tool_results: {max_tokens: 100}"] {
        let sent = text(&compile(&chat(keys), &inputs, &with_budget(500)).unwrap());
        assert!(["FIRST", "left out", "LAST"].iter().all(|part| sent.contains(part)), "{sent}");
    }
}

/// Simulates a chat until it is five times the context window. For the calls that dropped turns,
/// returns the mean fraction of a request that is a prefix of the previous one, and the lowest
/// fraction of its available tokens that the history used.
fn simulate_chat(prompt: &Prompt, seed: u64, phrases: &[&str]) -> (f64, f64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut random_message =
        || (0..rng.usize(3..14)).map(|_| *rng.choice(phrases).unwrap()).collect::<String>();
    let mut history = Vec::new();
    let mut previous_request = String::new();
    let mut chat_tokens = 0;
    let mut shared_prefix = Vec::new();
    let mut least_fill = 1.0_f64;
    while chat_tokens < 5 * 8000 {
        let question = random_message();
        let inputs = Inputs::new().messages("history", history.clone()).set("q", &*question);
        let compiled = compile(prompt, &inputs, &with_budget(7600)).unwrap();
        let request = text(&compiled);
        let manifest = &compiled.manifest;
        let turns = manifest.sections.iter().find(|section| &*section.id == "history").unwrap();
        if turns.dropped > 0 {
            let shared =
                request.bytes().zip(previous_request.bytes()).take_while(|(a, b)| a == b).count();
            shared_prefix.push(shared as f64 / request.len() as f64);
            least_fill = least_fill
                .min(turns.tokens as f64 / (turns.tokens + 7600 - manifest.tokens.used) as f64);
        }
        let sizes = manifest.pieces.iter().filter(|item| &*item.section == "history").rev().take(2);
        chat_tokens += sizes.map(|item| item.tokens).sum::<usize>();
        history.extend([Message::user(question), Message::assistant(random_message())]);
        previous_request = request;
    }
    (shared_prefix.iter().sum::<f64>() / shared_prefix.len() as f64, least_fill)
}

const ENGLISH: [&str; 3] = [
    "The parcel left our depot early this morning. ",
    "Could you check the invoice once more, please? ",
    "It should reach you within three working days. ",
];
const CHINESE: [&str; 3] =
    ["包裹今天早上已经离开仓库。", "请您再核对一下发票的抬头好吗？", "预计三个工作日内送达。"];

#[test]
fn the_default_step_keeps_the_prefix_stable_and_uses_most_of_the_budget() {
    let mixed = [ENGLISH, CHINESE].concat();
    for (seed, phrases) in [&ENGLISH[..], &CHINESE, &mixed].into_iter().enumerate() {
        let (shared_prefix, fill) = simulate_chat(&chat(""), seed as u64, phrases);
        assert!(shared_prefix >= 0.8 && fill >= 0.75, "shared prefix {shared_prefix}, fill {fill}");
    }
}

#[test]
fn a_step_of_one_fills_the_budget_but_changes_the_prefix() {
    let (shared_prefix, fill) = simulate_chat(&chat("step: 1"), 0, &ENGLISH);
    assert!(shared_prefix < 0.5 && fill > 0.96, "shared prefix {shared_prefix}, fill {fill}");
}

#[test]
fn an_explicit_step_keeps_the_prefix_stable_under_a_turn_limit() {
    assert!(simulate_chat(&chat("limit: 60, step: 1200"), 0, &ENGLISH).0 >= 0.75);
}
