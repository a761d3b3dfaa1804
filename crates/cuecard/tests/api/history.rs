use cuecard::{Inputs, Message, Prompt, Role};

use crate::{compile, exchange, prompt, text, with_budget};

fn chat(section_keys: &str) -> Prompt {
    prompt(&format!(
        "inputs: {{history: messages, q: {{type: text, optional: true}}}}\n\
         sections:\n\
         - {{role: system, text: Be brief.}}\n\
         - {{from: history, priority: 1, {section_keys}}}\n\
         - {{when: q, text: '{{{{ q }}}}'}}"
    ))
}

#[test]
fn a_call_stays_or_goes_with_its_result_at_every_budget() {
    let mut history = Vec::new();
    for round in 0..3 {
        history.push(Message::user(format!("Where is parcel {round}?")));
        history.extend(exchange(round, "In the depot, waiting for a van."));
        history.push(Message::assistant("It is in the depot."));
    }
    let inputs = Inputs::new().messages("history", history.clone()).set("q", "And now?");
    let (prompt, mut lengths) = (chat("step: 1"), std::collections::BTreeSet::new());
    for tokens in 75..400 {
        let compiled = compile(&prompt, &inputs, &with_budget(tokens)).unwrap();
        let [_system, turns @ .., question] = &compiled.request.chat_messages()[..] else {
            panic!()
        };
        assert!(question.texts().any(|text| text.contains("And now?")));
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
        (1..=60).flat_map(|step| exchange(step, &format!("step {step}: {}", "log ".repeat(50)))),
    );
    let compiled =
        compile(&chat(""), &Inputs::new().messages("history", history), &with_budget(1000))
            .unwrap();
    let [_system, request, exchanges @ ..] = &compiled.request.chat_messages()[..] else {
        panic!()
    };
    assert_eq!(request, &Message::user("Fix the build."));
    let results: Vec<_> = exchanges.iter().filter_map(|turn| turn.tool_call_id.clone()).collect();
    let newest: Vec<_> = (61 - results.len()..=60).map(|step| format!("call_{step}")).collect();
    assert!((6..60).contains(&results.len()) && results == newest);
    assert_eq!((exchanges[0].role, exchanges.last().unwrap().role), (Role::Assistant, Role::Tool));
}

#[test]
fn a_result_that_cannot_fit_is_refused_unless_it_may_be_cut() {
    let log = format!("FIRST {} LAST", "line ".repeat(5000));
    let history = [vec![Message::user("Build it.")], exchange(1, &log).into()].concat();
    let inputs = Inputs::new().messages("history", history);
    let error = compile(&chat(""), &inputs, &with_budget(500)).unwrap_err();
    assert!(error.first().hint.as_ref().unwrap().contains("tool_results"));
    let sent = text(
        &compile(&chat("tool_results: {max_tokens: 100}"), &inputs, &with_budget(500)).unwrap(),
    );
    assert!(["FIRST", "characters left out", "LAST"].iter().all(|part| sent.contains(part)));
}

/// Plays a chat until it is five times the window. Gives, over the calls that had to cut, the mean
/// share of a request that repeats the last one's start, and the least share of its room that the
/// history used.
fn play(prompt: &Prompt, seed: u64, phrases: &[&str]) -> (f64, f64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut say =
        || (0..rng.usize(3..14)).map(|_| *rng.choice(phrases).unwrap()).collect::<String>();
    let (mut history, mut last, mut said) = (Vec::new(), String::new(), 0);
    let (mut repeats, mut least_fill) = (Vec::new(), 1.0_f64);
    while said < 5 * 8000 {
        let question = say();
        let inputs = Inputs::new().messages("history", history.clone()).set("q", &*question);
        let compiled = compile(prompt, &inputs, &with_budget(7600)).unwrap();
        let (request, manifest) = (text(&compiled), &compiled.manifest);
        let turns = manifest.sections.iter().find(|section| &*section.id == "history").unwrap();
        if turns.dropped > 0 {
            let shared = request.bytes().zip(last.bytes()).take_while(|(a, b)| a == b).count();
            repeats.push(shared as f64 / request.len() as f64);
            least_fill = least_fill
                .min(turns.tokens as f64 / (turns.tokens + 7600 - manifest.tokens.used) as f64);
        }
        let sizes =
            manifest.pieces.iter().filter(|piece| &*piece.section == "history").rev().take(2);
        said += sizes.map(|piece| piece.tokens).sum::<usize>();
        history.extend([Message::user(question), Message::assistant(say())]);
        last = request;
    }
    (repeats.iter().sum::<f64>() / repeats.len() as f64, least_fill)
}

const ENGLISH: [&str; 3] = [
    "The parcel left our depot early this morning. ",
    "Could you check the invoice once more, please? ",
    "It should reach you within three working days. ",
];
const CHINESE: [&str; 3] =
    ["包裹今天早上已经离开仓库。", "请您再核对一下发票的抬头好吗？", "预计三个工作日内送达。"];

#[test]
fn the_cut_keeps_the_prefix_and_fills_the_room() {
    let mixed = [ENGLISH, CHINESE].concat();
    for (seed, phrases) in [&ENGLISH[..], &CHINESE, &mixed].into_iter().enumerate() {
        let (repeats, fill) = play(&chat(""), seed as u64, phrases);
        assert!(repeats >= 0.8 && fill >= 0.75, "repeats {repeats}, fill {fill}");
    }
}

#[test]
fn a_step_of_one_fills_to_the_brim() {
    let (repeats, fill) = play(&chat("step: 1"), 0, &ENGLISH);
    assert!(repeats < 0.5 && fill > 0.96, "repeats {repeats}, fill {fill}");
}

#[test]
fn a_limit_moves_in_steps_if_one_is_named() {
    assert!(play(&chat("limit: 60, step: 1200"), 0, &ENGLISH).0 >= 0.75);
}
