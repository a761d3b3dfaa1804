//! Tests of the guard's detectors and policies, and of restoring masked values in responses.

// This makes clippy treat the helper functions as test code, in which `unwrap` is allowed.
#![cfg(test)]

mod injection;
mod links;
mod policies;
mod properties;
mod provenance;
mod responses;
mod sensitive;
mod wrapped;

use cuecard_guard::{
    Channel, Guard, Level, MaskKey, Masks, Sanitized, Sanitizer, ScanCache, ScanInput,
};

fn masks() -> Masks {
    Masks::new(&MaskKey::new("a key for tests"))
}

fn sanitize_with<'t>(guard: &Guard, masks: &Masks, input: &ScanInput<'t>) -> Sanitized<'t> {
    thread_local!(static SCANS: ScanCache = ScanCache::default());
    SCANS.with(|scans| {
        Sanitizer { guard, scans, masks, removal_notice: "[removed]" }.sanitize(input)
    })
}

/// Sanitizes `text` under the default policy.
fn sanitize(text: &str, channel: Channel) -> Sanitized<'_> {
    sanitize_with(&Guard::default(), &masks(), &ScanInput::new(text, channel))
}

/// Returns the highest severity in `text`, scanned as user input.
fn level(text: &str) -> Level {
    sanitize(text, Channel::User).level()
}

/// Scans `text` as user input, and formats each finding as `kind:matched text`.
fn describe_findings(text: &str) -> Vec<String> {
    let findings = sanitize(text, Channel::User).findings;
    findings
        .iter()
        .map(|finding| format!("{}:{}", finding.kind, &text[finding.start..finding.end]))
        .collect()
}

/// Asserts that `predicate` holds for all `texts`. A failure lists each failing text with its findings.
fn assert_all<'a>(texts: impl IntoIterator<Item = &'a str>, predicate: impl Fn(&str) -> bool) {
    let failures = texts.into_iter().filter(|text| !predicate(text));
    let failures: Vec<_> = failures.map(|text| (text, describe_findings(text))).collect();
    assert!(failures.is_empty(), "{failures:#?}");
}
