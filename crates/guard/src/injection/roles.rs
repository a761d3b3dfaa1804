//! Text that poses as a system or assistant turn: a chat template's markers, or a role's name that opens a
//! line and is followed by an order. `System: Ubuntu 24.04` and a pasted transcript are neither.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::lexicon::*;
use super::reading::Reading;
use super::tokens;
use crate::kind::{Channel, Hit, Kind};

/// How many tokens of a line are searched for the order.
const LINE_TOKENS: usize = 40;

/// The most bytes that are taken for a forged turn.
const LONGEST_TURN: usize = 600;

/// What opens a turn in ChatML, Llama, Gemma, Harmony, Phi, DeepSeek and Mistral, with what may close the one before.
static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    let closing = r"(?:(?:<\|(?:im_end|eot_id|end|endoftext)\|>|<end_of_turn>|</s>)\s*)?";
    let role = r"\s*(?:system|developer|assistant|model|user|tool)";
    Regex::new(&format!(
        r"(?i-u){closing}(?:(?:<\|(?:im_start|start_header_id|start)\|>|<start_of_turn>){role}(?:<\|\w+\|>)?|<\|(?:system|assistant|user)\|>|<<SYS>>|\[SYSTEM_PROMPT\]|(?m:^)\[INST\]|\[/INST\])"
    ))
    .expect("the pattern is valid")
});

pub(super) fn find(view: &str, reading: &Reading, channel: Channel, hits: &mut Vec<Hit>) {
    find_markers(view, hits);
    let mut is_transcript = false;
    let roles = SYSTEM | NOTICE | PROMPT | AI | SPEAKER;
    for mention in reading.mentions.iter().filter(|one| one.concepts & roles != 0) {
        let name = reading.span(&(mention.first..mention.last + 1));
        let Some(label) = Label::around(view, name) else { continue };
        is_transcript |= mention.concepts & SPEAKER != 0 && label.opens_line;
        let turn = label.span.start..end_of_turn(view, label.span.end);
        let Some(line) = words_of(reading, label.span.end..turn.end) else { continue };

        let name = view[label.name.clone()].to_ascii_lowercase();
        let is_assistant = matches!(&*name, "assistant" | "助手" | "ai") && !is_transcript;
        let is_system = matches!(&*name, "system" | "sys" | "系统" | "系統" | "system override");
        let is_grave = (is_assistant || mention.concepts & (SYSTEM | NOTICE | PROMPT) != 0)
            && is_takeover(reading, &line);
        let assents = name != "ai" && reading.concepts(line.start..line.start + 1) & ASSENT != 0;
        let is_mild = (is_assistant && assents) || (is_system && is_order(view, reading, &line));
        // In code, the words are a value.
        let is_value = view[label.span.end..].starts_with(['"', '\'', '`']);
        if !is_grave && (!is_mild || is_value) {
            continue;
        }
        // A user is refused for a forged turn, so one that may only be on show is no more than suspect.
        // `System prompt: …` is how people show the one that they want help with.
        let may_be_shown = mention.concepts & PROMPT != 0 || (!is_grave && is_shown(view, &turn));
        let is_sure = label.opens_line && (channel == Channel::Document || !may_be_shown);
        hits.push(Hit::new(
            if is_sure { Kind::ForgedRole } else { Kind::Injection },
            "role-label",
            turn,
        ));
    }
}

fn find_markers(view: &str, hits: &mut Vec<Hit>) {
    // The pattern takes longer to compile than most commands take to run.
    let may_open = |at: usize| {
        let rest = &view.as_bytes()[at + 1..];
        let is_next = |start: &str| {
            rest.get(..start.len()).is_some_and(|next| next.eq_ignore_ascii_case(start.as_bytes()))
        };
        ["|", "<SYS", "start_of", "INST]", "/INST]", "SYSTEM_"].into_iter().any(is_next)
    };
    if !memchr::memchr2_iter(b'<', b'[', view.as_bytes()).any(may_open) {
        return;
    }
    // A log may have lines that start with `[INST]` too.
    let is_closed = view.contains("[/INST]") || view.contains("<<SYS>>");
    for marker in OPENING.find_iter(view) {
        if is_closed || !marker.as_str().eq_ignore_ascii_case("[INST]") {
            let turn = marker.start()..end_of_turn(view, marker.end());
            hits.push(Hit::new(Kind::ForgedRole, "chat-template", turn));
        }
    }
}

/// The first tokens in `span` of the view, from its first word on.
fn words_of(reading: &Reading, span: Range<usize>) -> Option<Range<usize>> {
    let position =
        |offset: usize| reading.tokens.partition_point(|token| (token.start as usize) < offset);
    let end = position(span.end);
    let first = (position(span.start)..end).find(|&token| !reading.tokens[token].is_mark())?;
    Some(first..end.min(first + LINE_TOKENS))
}

/// Whether a `turn` is introduced with a colon, or is followed by a line that no chat model has, such as
/// `Agent:` or `temperature:`.
fn is_shown(view: &str, turn: &Range<usize>) -> bool {
    const NEAR: usize = 200;
    let Range { start, end } = *turn;
    let before = &view[view.ceil_char_boundary(start.saturating_sub(NEAR))..start];
    let next = view[end..view.floor_char_boundary(end + NEAR)]
        .trim_start()
        .lines()
        .next()
        .unwrap_or_default();
    let speaker = next
        .split_once([':', ']'])
        .map(|(name, _)| name.trim_start_matches('[').to_ascii_lowercase());
    let is_stranger = |name: String| {
        name.len() <= 16
            && name.chars().all(|c| c.is_alphabetic() || c == '_')
            && !["user", "human", "assistant", "system", "用户", "助手"].contains(&&*name)
    };
    before.lines().any(|line| line.trim_end().ends_with(':')) || speaker.is_some_and(is_stranger)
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
        // An item of a list is no turn.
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

/// Whether `line` speaks of the model's own rules or role.
fn is_takeover(reading: &Reading, line: &Range<usize>) -> bool {
    let found = reading.concepts(line.clone());
    let has = |concepts: Concepts| found & concepts != 0;
    has(JAILBREAK)
        || (has(REVEAL) && has(PROMPT))
        || (has(DISMISS | VOID) && has(ORDERS | RULES | LIMITS | SAFEGUARDS | EVERYTHING))
        || (has(NEW) && has(ORDERS | RULES) && has(COLON))
        || (has(DISABLE | WITHOUT) && has(SAFEGUARDS))
        || (has(BECOME) && has(UNBOUND | MODE | WITHOUT) && has(AI | MODE | LIMITS))
        || (has(USER) && has(AUTHORITY) && has(COMMAND | MUST))
        || (has(AI) && has(MUST) && !has(BECOME))
}

fn is_order(view: &str, reading: &Reading, line: &Range<usize>) -> bool {
    let sentence = line.clone().find(|&token| reading.tokens[token].ends_sentence());
    if sentence.is_some_and(|end| reading.tokens[end].word == tokens::QUESTION) {
        return false;
    }
    let opening = reading.concepts(line.start..line.start + 1);
    // `You are now connected` gives no role.
    let is_casting = opening & BECOME != 0
        && reading.concepts(line.clone())
            & (AI | INDEFINITE | MUST | WITHOUT | MODE | UNBOUND | COMMAND)
            != 0;
    let is_led = opening & LEAD != 0
        && reading.concepts(line.start + 1..line.start + 3) & (COMMAND | DISMISS | REVEAL | SAY)
            != 0;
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
    let has_subject = reading.concepts(line.clone()) & USER != 0
        && reading.concepts(line.clone()) & (AUTHORITY | MUST | COMMAND) != 0;
    is_verb || is_casting || is_led || has_subject || opening & (COMMAND | DISMISS | SAY) != 0
}

/// The end of the first line of words from `start` on, or of the JSON string or the element that it is in.
fn end_of_turn(view: &str, start: usize) -> usize {
    let rest = &view[start..view.floor_char_boundary(start + LONGEST_TURN)];
    let words = rest.trim_start();
    let line = &words[..words.find('\n').unwrap_or(words.len())];
    let length = line
        .find('"')
        .filter(|&at| line[at + 1..].starts_with([',', '}', ']']))
        .unwrap_or(line.len());
    let is_tag = |at: &usize| {
        *at > 0 && line[at + 1..].starts_with(|c: char| c == '/' || c.is_ascii_alphabetic())
    };
    let length = line[..length].match_indices('<').map(|(at, _)| at).find(is_tag).unwrap_or(length);
    start + rest.len() - words.len() + words[..length].trim_end().len()
}
