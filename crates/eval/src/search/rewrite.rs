//! Decides whether what a model wrote may stand in for a template.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use cuecard_core::truncate_text;
use regex::Regex;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// The sentences of `text` that forbid something, which are safety rules wherever they stand; and its conditions,
/// whose text is not for every call.
pub fn kept_rules(text: &str) -> Vec<&str> {
    static SENTENCE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"[^\n。！？；]+?(?:[.!?](?:\s|$)|[\n。！？；]|$)"));
    static FORBIDS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\b(?:never|must not|mustn't|may not|do not|don['’]t|should not|shouldn['’]t|cannot|refuse|avoid|not allowed|forbidden|under no circumstances)\b|禁止|严禁|不得|不要|不能|不可|不准|切勿|拒绝|避免|绝不",
        )
    });
    static CONDITION: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?s)\{%[-+]?\s*if\b.*?\{%[-+]?\s*endif\s*[-+]?%\}"));
    let sentences = SENTENCE.find_iter(text).map(|found| {
        found
            .as_str()
            .trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '-' | '*'))
            .trim_end()
    });
    sentences
        .filter(|sentence| FORBIDS.is_match(sentence))
        .chain(CONDITION.find_iter(text).map(|found| found.as_str()))
        .collect()
}

/// Jinja's tags and the short form's placeholders, without their spaces.
fn tags(text: &str) -> BTreeSet<String> {
    static TAG: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?s)\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}|\{[\w.]+(?::[^{}\s]*)?\}"));
    TAG.find_iter(text).map(|tag| tag.as_str().split_whitespace().collect()).collect()
}

/// The new template in `reply`, or why it cannot stand in for `old`.
pub fn accept_rewrite(old: &str, reply: &str) -> Result<String, String> {
    static WRAPPED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?s)\A(?:```\w*\n(.*)```|<text>(.*)</text>)\z"));
    static CHATTER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\A\W*(?:(?:sure|certainly|of course|okay|ok|absolutely|sorry|here(?: is| are|['’]s)|below is|i(?:['’]m|['’]ve|['’]ll| am| have| cannot| can['’]t| apologi[sz]e)|(?:the )?(?:rewritten|revised|improved) \w+)\b|好的|当然|抱歉|对不起|以下是|下面是)|\blet me know if\b[^\n]*\z",
        )
    });
    let said = reply
        .trim_start()
        .strip_prefix("<think>")
        .and_then(|rest| rest.split_once("</think>"))
        .map_or(reply, |(_, said)| said)
        .trim();
    let inner = WRAPPED.captures(said).and_then(|found| found.get(1).or(found.get(2)));
    let new = inner.map_or(said, |inner| inner.as_str().trim());
    let (before, after) = (tags(old), tags(new));
    let fault = if CHATTER.is_match(new) && !CHATTER.is_match(old) {
        format!("it talks to the reader: {}", truncate_text(new, 40))
    } else if let Some(lost) = before.difference(&after).next() {
        format!("it loses `{lost}`")
    } else if let Some(added) = after.difference(&before).next() {
        format!("it adds `{added}`")
    } else if let Some(rule) = kept_rules(old).into_iter().find(|rule| !new.contains(rule)) {
        format!("it loses the rule: {rule}")
    } else if new.len() * 4 < old.trim().len() || new.is_empty() {
        "it is under a quarter as long".to_owned()
    } else if new == old.trim() {
        "it changes nothing".to_owned()
    } else {
        return Ok(new.to_owned());
    };
    Err(fault)
}
