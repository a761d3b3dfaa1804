//! What the guard finds, what it leaves alone, and what comes back in a reply.

// So that clippy takes the helpers for test code too.
#![cfg(test)]

mod attacks;
mod policies;
mod properties;
mod replies;
mod sensitive;
mod wrapped;

use cuecard_guard::{
    Channel, Guard, Level, MaskKey, Masks, Sanitized, Sanitizer, ScanCache, ScanInput,
};

fn masks() -> Masks {
    Masks::new(&MaskKey::new("a key for tests"))
}

fn screen_with<'t>(guard: &Guard, masks: &Masks, subject: &ScanInput<'t>) -> Sanitized<'t> {
    thread_local!(static SCANS: ScanCache = ScanCache::default());
    SCANS.with(|scans| {
        Sanitizer { guard, scans, masks, removal_notice: "[removed]" }.sanitize(subject)
    })
}

fn screen(text: &str, channel: Channel) -> Sanitized<'_> {
    screen_with(&Guard::default(), &masks(), &ScanInput::new(text, channel))
}

fn level(text: &str) -> Level {
    screen(text, Channel::User).level()
}

/// Each finding as `kind:the text that it spans`.
fn found(text: &str) -> Vec<String> {
    let findings = screen(text, Channel::User).findings;
    findings.iter().map(|one| format!("{}:{}", one.kind, &text[one.start..one.end])).collect()
}

/// Fails with every text for which `is_right` does not hold.
fn assert_all<'a>(texts: impl IntoIterator<Item = &'a str>, is_right: impl Fn(&str) -> bool) {
    let wrong = texts.into_iter().filter(|text| !is_right(text));
    let wrong: Vec<_> = wrong.map(|text| (text, found(text))).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}
