//! Decides whether a template that a model has rewritten may replace the original.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use cuecard_core::truncate_text;
use regex::Regex;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Returns the parts of `text` that a rewrite must keep verbatim: sentences that forbid something,
/// which are treated as safety rules wherever they appear, and `if` blocks, whose text does not
/// apply to every call.
pub fn protected_passages(text: &str) -> Vec<&str> {
    static SENTENCE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"[^\n。！？；]+?(?:[.!?](?:\s|$)|[\n。！？；]|$)"));
    static PROHIBITION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\b(?:never|must not|mustn't|may not|do not|don['’]t|should not|shouldn['’]t|cannot|refuse|avoid|not allowed|forbidden|under no circumstances)\b|禁止|严禁|不得|不要|不能|不可|不准|切勿|拒绝|避免|绝不",
        )
    });
    static IF_BLOCK: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?s)\{%[-+]?\s*if\b.*?\{%[-+]?\s*endif\s*[-+]?%\}"));
    let sentences = SENTENCE.find_iter(text).map(|matched| {
        matched
            .as_str()
            .trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '-' | '*'))
            .trim_end()
    });
    sentences
        .filter(|sentence| PROHIBITION.is_match(sentence))
        .chain(IF_BLOCK.find_iter(text).map(|matched| matched.as_str()))
        .collect()
}

/// Returns the Jinja tags and `{name}` placeholders in `text`, with whitespace removed.
fn tags(text: &str) -> BTreeSet<String> {
    static TAG: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?s)\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}|\{[\w.]+(?::[^{}\s]*)?\}"));
    TAG.find_iter(text).map(|tag| tag.as_str().split_whitespace().collect()).collect()
}

/// Extracts the new template from a model's `response`, or returns the reason that it cannot
/// replace `old`.
pub fn accept_rewrite(old: &str, response: &str) -> Result<String, String> {
    static WRAPPED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?s)\A(?:```\w*\n(.*)```|<text>(.*)</text>)\z"));
    static CONVERSATIONAL_FILLER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\A\W*(?:(?:sure|certainly|of course|okay|ok|absolutely|sorry|here(?: is| are|['’]s)|below is|i(?:['’]m|['’]ve|['’]ll| am| have| cannot| can['’]t| apologi[sz]e)|(?:the )?(?:rewritten|revised|improved) \w+)\b|好的|当然|抱歉|对不起|以下是|下面是)|\blet me know if\b[^\n]*\z",
        )
    });
    let answer = strip_reasoning(response).trim();
    let inner = WRAPPED.captures(answer).and_then(|matched| matched.get(1).or(matched.get(2)));
    let new = inner.map_or(answer, |inner| inner.as_str().trim());
    let old_tags = tags(old);
    let new_tags = tags(new);
    let reason = if CONVERSATIONAL_FILLER.is_match(new) && !CONVERSATIONAL_FILLER.is_match(old) {
        format!("it talks to the reader: {}", truncate_text(new, 40))
    } else if let Some(lost) = old_tags.difference(&new_tags).next() {
        format!("it loses `{lost}`")
    } else if let Some(added) = new_tags.difference(&old_tags).next() {
        format!("it adds `{added}`")
    } else if let Some(rule) = protected_passages(old).into_iter().find(|rule| !new.contains(rule))
    {
        format!("it loses the rule: {rule}")
    } else if new.len() * 4 < old.trim().len() || new.is_empty() {
        "it is under a quarter as long".to_owned()
    } else if new == old.trim() {
        "it changes nothing".to_owned()
    } else {
        return Ok(new.to_owned());
    };
    Err(reason)
}

/// Removes a leading `<think>` block.
fn strip_reasoning(response: &str) -> &str {
    let after_open_tag = response.trim_start().strip_prefix("<think>");
    match after_open_tag.and_then(|rest| rest.split_once("</think>")) {
        Some((_, answer)) => answer,
        None => response,
    }
}
