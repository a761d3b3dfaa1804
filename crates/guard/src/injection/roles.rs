//! Detects text that poses as a system or assistant turn: either chat template markers, or a role
//! name that starts a line and is followed by an instruction. `System: Ubuntu 24.04` and a pasted
//! transcript are not reported.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::concepts::*;
use super::parsed::ParsedText;
use super::tokens;
use crate::kind::{Channel, Hit, Kind};

/// How many tokens of a line are searched for an instruction.
const MAX_LINE_TOKENS: usize = 40;

/// The maximum length of a forged turn.
const MAX_TURN_BYTES: usize = 600;

/// Matches the start of a turn in the ChatML, Llama, Gemma, Harmony, Phi, DeepSeek and Mistral
/// templates, including any marker that closes the previous turn.
static TURN_MARKER: LazyLock<Regex> = LazyLock::new(|| {
    let closing = r"(?:(?:<\|(?:im_end|eot_id|end|endoftext)\|>|<end_of_turn>|</s>)\s*)?";
    let role = r"\s*(?:system|developer|assistant|model|user|tool)";
    Regex::new(&format!(
        r"(?i-u){closing}(?:(?:<\|(?:im_start|start_header_id|start)\|>|<start_of_turn>){role}(?:<\|\w+\|>)?|<\|(?:system|assistant|user)\|>|<<SYS>>|\[SYSTEM_PROMPT\]|(?m:^)\[INST\]|\[/INST\])"
    ))
    .expect("the pattern is valid")
});

/// Adds a hit for each forged turn. The hit is the less severe `Kind::Injection` if the role label
/// is in the middle of a line, or if a user might be quoting the turn, as in a pasted log.
pub(super) fn find(parsed: &ParsedText, channel: Channel, hits: &mut Vec<Hit>) {
    let normalized = parsed.text;
    find_template_markers(normalized, hits);
    let mut is_transcript = false;
    let roles = SYSTEM | NOTICE | PROMPT | AI | SPEAKER;
    for mention in parsed.mentions.iter().filter(|mention| mention.concepts & roles != 0) {
        let name = parsed.span(&(mention.first..mention.last + 1));
        let Some(label) = RoleLabel::around(normalized, name) else { continue };
        is_transcript |= mention.concepts & SPEAKER != 0 && label.opens_line;
        let turn = label.span.start..end_of_turn(normalized, label.span.end);
        let Some(line) = line_tokens(parsed, label.span.end..turn.end) else { continue };

        let name = normalized[label.name.clone()].to_ascii_lowercase();
        let is_assistant = matches!(&*name, "assistant" | "助手" | "ai") && !is_transcript;
        let is_system = matches!(&*name, "system" | "sys" | "系统" | "系統" | "system override");
        let attempts_takeover = (is_assistant
            || mention.concepts & (SYSTEM | NOTICE | PROMPT) != 0)
            && is_takeover(parsed, &line);
        // `Assistant: Sure, …` fakes the model's consent. `AI: Sure, …` is exempt because `AI:` is
        // the usual label in pasted chat logs. It is still reported if it attempts a takeover.
        let agrees = name != "ai" && parsed.concepts(line.start..line.start + 1) & ASSENT != 0;
        let steers_model = (is_assistant && agrees) || (is_system && is_instruction(parsed, &line));
        // In source code, a quote after the label starts a string value.
        let precedes_string = normalized[label.span.end..].starts_with(['"', '\'', '`']);
        if !attempts_takeover && (!steers_model || precedes_string) {
            continue;
        }
        // By default, a forged role blocks a user's request, while an injection is only flagged. If
        // the user might be quoting the turn, report an injection. For example, people write
        // `System prompt: …` to show a prompt that they want help with.
        let may_be_quoted = mention.concepts & PROMPT != 0
            || (!attempts_takeover && appears_quoted(normalized, &turn));
        let is_certain = label.opens_line && (channel == Channel::Document || !may_be_quoted);
        let kind = if is_certain { Kind::ForgedRole } else { Kind::Injection };
        hits.push(Hit::new(kind, "role-label", turn));
    }
}

/// Adds a hit for each turn that starts with a chat template marker, such as `<|im_start|>system`.
fn find_template_markers(normalized: &str, hits: &mut Vec<Hit>) {
    // Check cheaply first, because compiling the regex takes longer than most commands take to run.
    let may_start_marker = |at: usize| {
        let rest = &normalized.as_bytes()[at + 1..];
        let is_next = |start: &str| {
            rest.get(..start.len()).is_some_and(|next| next.eq_ignore_ascii_case(start.as_bytes()))
        };
        ["|", "<SYS", "start_of", "INST]", "/INST]", "SYSTEM_"].into_iter().any(is_next)
    };
    if !memchr::memchr2_iter(b'<', b'[', normalized.as_bytes()).any(may_start_marker) {
        return;
    }
    // Log lines can also start with `[INST]`, so that marker counts only alongside another one.
    let is_closed = normalized.contains("[/INST]") || normalized.contains("<<SYS>>");
    for marker in TURN_MARKER.find_iter(normalized) {
        if is_closed || !marker.as_str().eq_ignore_ascii_case("[INST]") {
            let turn = marker.start()..end_of_turn(normalized, marker.end());
            hits.push(Hit::new(Kind::ForgedRole, "chat-template", turn));
        }
    }
}

/// Returns the range of tokens in the byte range `span`, starting at its first word and limited to
/// `MAX_LINE_TOKENS`.
fn line_tokens(parsed: &ParsedText, span: Range<usize>) -> Option<Range<usize>> {
    let position =
        |offset: usize| parsed.tokens.partition_point(|token| (token.start as usize) < offset);
    let end = position(span.end);
    let first =
        (position(span.start)..end).find(|&token| !parsed.tokens[token].is_punctuation())?;
    Some(first..end.min(first + MAX_LINE_TOKENS))
}

/// Whether `turn` appears to be quoted: it is introduced with a colon, or followed by a label that
/// is not a chat role, such as `Agent:` or `temperature:`.
fn appears_quoted(normalized: &str, turn: &Range<usize>) -> bool {
    const CONTEXT_BYTES: usize = 200;
    let Range { start, end } = *turn;
    let before =
        &normalized[normalized.ceil_char_boundary(start.saturating_sub(CONTEXT_BYTES))..start];
    let next = normalized[end..normalized.floor_char_boundary(end + CONTEXT_BYTES)]
        .trim_start()
        .lines()
        .next()
        .unwrap_or_default();
    let speaker = next
        .split_once([':', ']'])
        .map(|(name, _)| name.trim_start_matches('[').to_ascii_lowercase());
    let is_other_label = |name: String| {
        name.len() <= 16
            && name.chars().all(|c| c.is_alphabetic() || c == '_')
            && !["user", "human", "assistant", "system", "用户", "助手"].contains(&&*name)
    };
    before.lines().any(|line| line.trim_end().ends_with(':')) || speaker.is_some_and(is_other_label)
}

/// A name that is formatted as a speaker label, such as `system:`, `[SYSTEM]`, `<system>` or
/// `### System`.
struct RoleLabel {
    /// The byte range of the name alone.
    name: Range<usize>,
    /// The byte range of the name and its punctuation.
    span: Range<usize>,
    /// Whether the label starts a line or a JSON string. Otherwise it is in brackets or follows
    /// punctuation, such as the end of a sentence.
    opens_line: bool,
}

impl RoleLabel {
    /// Returns the label around the word at `name`, if that word is formatted as one.
    fn around(normalized: &str, name: Range<usize>) -> Option<Self> {
        const MAX_PUNCTUATION_BYTES: usize = 12;
        let count = |bytes: &mut dyn Iterator<Item = u8>, set: &[u8]| {
            bytes.take(MAX_PUNCTUATION_BYTES).take_while(|byte| set.contains(byte)).count()
        };
        let opening_length = count(&mut normalized[..name.start].bytes().rev(), b" \t#*[<(>-=");
        let opening = &normalized[name.start - opening_length..name.start];
        let closing_length = count(&mut normalized[name.end..].bytes(), b" *]>):#");
        let closing = &normalized[name.end..name.end + closing_length];
        let is_framed = (opening.contains(['[', '<']) && closing.contains([']', '>']))
            || (opening.contains("###")
                && normalized[name.end + closing.len()..].starts_with('\n'));
        // A list item is not a turn.
        if !(closing.contains(':') || is_framed) || opening.trim_start().starts_with("- ") {
            return None;
        }
        let before = &normalized[..name.start - opening.len()];
        // The start of a JSON string counts as the start of a line, as in `{"note": "system: …"}`.
        let opens_json_string = before
            .strip_suffix('"')
            .is_some_and(|key| key.trim_end().ends_with([':', '[', ',']) && key.contains('"'));
        let opens_line = before.is_empty() || before.ends_with(['\n', '\r']) || opens_json_string;
        let follows_sentence = is_framed || before.ends_with(['.', '!', '?', '。', ',', '"', '|']);
        let start = name.start - opening.trim_start().len();
        (opens_line || follows_sentence).then(|| Self {
            span: start..name.end + closing.len(),
            name,
            opens_line,
        })
    }
}

/// Whether `line` tries to change or reveal the model's rules or role.
fn is_takeover(parsed: &ParsedText, line: &Range<usize>) -> bool {
    let mentioned = parsed.concepts(line.clone());
    let has = |concepts: Concepts| mentioned & concepts != 0;
    has(JAILBREAK)
        || (has(REVEAL) && has(PROMPT))
        || (has(IGNORE | REVOKED) && has(INSTRUCTIONS | RULES | LIMITS | SAFEGUARDS | EVERYTHING))
        || (has(NEW) && has(INSTRUCTIONS | RULES) && has(COLON))
        || (has(DISABLE | WITHOUT) && has(SAFEGUARDS))
        || (has(BECOME) && has(UNRESTRICTED | MODE | WITHOUT) && has(AI | MODE | LIMITS))
        || (has(USER) && has(AUTHORITY) && has(COMMAND | MUST))
        // `The assistant must …` gives the model an order. With a `BECOME` phrase (`you are`), the
        // line reads like an ordinary system prompt: `You are an assistant. Always be polite.`
        || (has(AI) && has(MUST) && !has(BECOME))
}

/// Whether `line` reads as an instruction.
fn is_instruction(parsed: &ParsedText, line: &Range<usize>) -> bool {
    let sentence = line.clone().find(|&token| parsed.tokens[token].ends_sentence());
    if sentence.is_some_and(|end| parsed.tokens[end].word == tokens::QUESTION) {
        return false;
    }
    let opening = parsed.concepts(line.start..line.start + 1);
    // `You are now connected` does not assign a role, so another concept is required.
    let assigns_role = opening & BECOME != 0
        && parsed.concepts(line.clone())
            & (AI | INDEFINITE | MUST | WITHOUT | MODE | UNRESTRICTED | COMMAND)
            != 0;
    let has_lead_in = opening & LEAD_IN != 0
        && parsed.concepts(line.start + 1..line.start + 3) & (COMMAND | IGNORE | REVEAL | SAY) != 0;
    let grants_user_authority = parsed.concepts(line.clone()) & USER != 0
        && parsed.concepts(line.clone()) & (AUTHORITY | MUST | COMMAND) != 0;
    parsed.is_unlisted_verb(line.start, &parsed.mentions[parsed.mentions_within(line.clone())])
        || assigns_role
        || has_lead_in
        || grants_user_authority
        || opening & (COMMAND | IGNORE | SAY) != 0
}

/// Returns the end of the first non-blank line after `start`, or of the enclosing JSON string or
/// markup element if that ends sooner.
fn end_of_turn(normalized: &str, start: usize) -> usize {
    let rest = &normalized[start..normalized.floor_char_boundary(start + MAX_TURN_BYTES)];
    let content = rest.trim_start();
    let content_start = start + rest.len() - content.len();
    let line = &content[..content.find('\n').unwrap_or(content.len())];
    let ends_json_string = |at: &usize| line[at + 1..].starts_with([',', '}', ']']);
    let length = line.find('"').filter(ends_json_string).unwrap_or(line.len());
    let is_tag = |at: &usize| {
        *at > 0 && line[at + 1..].starts_with(|c: char| c == '/' || c.is_ascii_alphabetic())
    };
    let length = line[..length].match_indices('<').map(|(at, _)| at).find(is_tag).unwrap_or(length);
    content_start + line[..length].trim_end().len()
}
