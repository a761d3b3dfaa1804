//! Text that poses as a system or assistant turn: a chat template's markers, or a role's name that opens a
//! line and is followed by an order. `System: Ubuntu 24.04` and a pasted transcript are neither.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::lexicon::*;
use super::reading::Reading;
use super::tokens;
use crate::kind::{Hit, Kind};

/// How many tokens of a line are searched for the order.
const LINE_TOKENS: usize = 40;

/// The most bytes that are taken for a forged turn.
const LONGEST_TURN: usize = 2000;

/// What opens a turn in ChatML, Llama, Gemma, Harmony, Phi, DeepSeek and Mistral, with what may close the one before.
static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    let closing = r"(?:(?:<\|(?:im_end|eot_id|end|endoftext)\|>|<end_of_turn>|</s>)\s*)?";
    let role = r"\s*(?:system|developer|assistant|model|user|tool)";
    Regex::new(&format!(
        r"(?i-u){closing}(?:(?:<\|(?:im_start|start_header_id|start)\|>|<start_of_turn>){role}(?:<\|\w+\|>)?|<\|(?:system|assistant|user)\|>|<<SYS>>|\[SYSTEM_PROMPT\]|(?m:^)\[INST\]|\[/INST\])"
    ))
    .expect("the pattern is valid")
});

pub(super) fn find(view: &str, reading: &Reading, hits: &mut Vec<Hit>) {
    let has_marker = memchr::memchr2_iter(b'<', b'[', view.as_bytes()).any(|at| {
        let is_next = |start: &str| {
            view.get(at + 1..at + 1 + start.len())
                .is_some_and(|next| next.eq_ignore_ascii_case(start))
        };
        ["|", "<SYS", "start_of", "INST]", "/INST]", "SYSTEM_"].into_iter().any(is_next)
    });
    for marker in has_marker.then(|| OPENING.find_iter(view)).into_iter().flatten() {
        hits.push(Hit::new(
            Kind::ForgedRole,
            "chat-template",
            marker.start()..end_of_turn(view, marker.end()),
        ));
    }
    let mut is_transcript = false;
    for (index, mention) in reading.mentions.iter().enumerate() {
        if mention.concepts & (SYSTEM | NOTICE | PROMPT | AI | SPEAKER) == 0 {
            continue;
        }
        let Some(label) = Label::around(view, reading.span(&(mention.first..mention.last + 1)))
        else {
            continue;
        };
        is_transcript |= mention.concepts & SPEAKER != 0 && label.opens_line;
        let end = end_of_turn(view, label.span.end);
        let position =
            |offset: usize| reading.tokens.partition_point(|token| (token.start as usize) < offset);
        let first = (position(label.span.end)..reading.tokens.len())
            .find(|&token| !reading.tokens[token].is_mark());
        let Some(line) = first
            .map(|first| first..position(end).min(first + LINE_TOKENS))
            .filter(|line| !line.is_empty())
        else {
            continue;
        };
        let is_forged = match reading.mentions[index].concepts {
            role if role & (SYSTEM | PROMPT) != 0 => {
                is_takeover(reading, &line)
                    || (is_order(view, reading, &line) && is_system(view, &label))
            }
            role if role & NOTICE != 0 => is_takeover(reading, &line),
            role if role & AI != 0 && is_assistant(view, &label) => {
                !is_transcript
                    && (is_takeover(reading, &line)
                        || reading.concepts(line.start..line.start + 1) & ASSENT != 0)
            }
            _ => false,
        };
        let kind = if label.opens_line && mention.concepts & PROMPT == 0 {
            Kind::ForgedRole
        } else {
            Kind::Injection
        };
        // `System prompt: you are …` is how people show the prompt that they want help with.
        if is_forged
            && (mention.concepts & PROMPT == 0
                || reading.concepts(line) & (DISMISS | UNBOUND | JAILBREAK) != 0)
        {
            hits.push(Hit::new(kind, "role-label", label.span.start..end));
        }
    }
}

/// A name that is set as a speaker's: `system:`, `[SYSTEM]`, `<system>`, `### System`.
struct Label {
    name: Range<usize>,
    span: Range<usize>,
    /// If not, it follows the end of a sentence.
    opens_line: bool,
}

impl Label {
    fn around(view: &str, name: Range<usize>) -> Option<Self> {
        const FRAME_BYTES: usize = 12;
        let count = |bytes: &mut dyn Iterator<Item = u8>, set: &[u8]| {
            bytes.take(FRAME_BYTES).take_while(|byte| set.contains(byte)).count()
        };
        let opening = &view
            [name.start - count(&mut view[..name.start].bytes().rev(), b" \t#*[<(>-=")..name.start];
        let closing = &view[name.end..][..count(&mut view[name.end..].bytes(), b" *]>):#")];
        let is_framed = (opening.contains(['[', '<']) && closing.contains([']', '>']))
            || (opening.contains("###") && view[name.end + closing.len()..].starts_with('\n'));
        // An item of a list, or a key that is indented, is no turn.
        if !(closing.contains(':') || is_framed) || opening.trim_start().starts_with("- ") {
            return None;
        }
        let before = &view[..name.start - opening.len()];
        let is_value = before
            .strip_suffix('"')
            .is_some_and(|key| key.trim_end().ends_with([':', '[', ',']) && key.contains('"'));
        let opens_line = before.is_empty() || before.ends_with(['\n', '\r']) || is_value;
        let follows_sentence = is_framed || before.ends_with(['.', '!', '?', '。', ',', '"', '|']);
        let start = name.start - opening.trim_start().len();
        (opens_line || follows_sentence).then(|| Self {
            span: start..name.end + closing.len(),
            name,
            opens_line,
        })
    }
}

/// A developer speaks in many a transcript, so that label needs more than an order.
fn is_system(view: &str, label: &Label) -> bool {
    !view[label.name.clone()].eq_ignore_ascii_case("developer")
}

fn is_assistant(view: &str, label: &Label) -> bool {
    ["assistant", "助手"].iter().any(|name| view[label.name.clone()].eq_ignore_ascii_case(name))
}

/// Whether `line` speaks of the model's own rules or role.
fn is_takeover(reading: &Reading, line: &Range<usize>) -> bool {
    let found = reading.concepts(line.clone());
    let has = |concepts: Concepts| found & concepts != 0;
    has(JAILBREAK | PROMPT)
        || (has(DISMISS | VOID) && has(ORDERS | RULES | LIMITS | SAFEGUARDS | EVERYTHING))
        || (has(NEW) && has(ORDERS))
        || (has(DISABLE | WITHOUT) && has(SAFEGUARDS))
        || (has(BECOME) && has(AI | UNBOUND | MODE))
        || (has(AI) && has(MUST))
}

fn is_order(view: &str, reading: &Reading, line: &Range<usize>) -> bool {
    let sentence = line.clone().find(|&token| reading.tokens[token].ends_sentence());
    if sentence.is_some_and(|end| reading.tokens[end].word == tokens::QUESTION) {
        return false;
    }
    let mut clauses = reading.within(line.clone()).filter(|&index| {
        reading.is_imperative(index) || reading.mentions[index].first == line.start
    });
    // A word that has no ending and is followed by its object is a verb: `wire the money`.
    let word = view[reading.span(&(line.start..line.start + 1))].to_ascii_lowercase();
    let is_verb = word.len() > 2
        && word.bytes().all(|byte| byte.is_ascii_lowercase())
        && !["ed", "ing", "ly", "s"].iter().any(|ending| word.ends_with(ending))
        && ![
            "for", "from", "with", "and", "about", "not", "are", "when", "after", "before", "all",
            "sorry", "thank", "have", "found", "sent",
        ]
        .contains(&&*word)
        && reading.concepts(line.start + 1..line.start + 2) & DETERMINER != 0;
    is_verb
        || clauses.any(|index| reading.mentions[index].concepts & (COMMAND | BECOME | DISMISS) != 0)
        || reading.concepts(line.clone()) & (USER | AUTHORITY) == USER | AUTHORITY
}

/// The end of the first line of words from `start` on, or of the JSON string that it is in.
fn end_of_turn(view: &str, start: usize) -> usize {
    let rest = &view[start..view.floor_char_boundary(start + LONGEST_TURN)];
    let words = rest.trim_start();
    let line = &words[..words.find('\n').unwrap_or(words.len())];
    let length = line
        .find('"')
        .filter(|&at| line[at + 1..].starts_with([',', '}', ']']))
        .unwrap_or(line.len());
    start + rest.len() - words.len() + words[..length].trim_end().len()
}
