//! The small parts that several pages show.

use cuecard::eval::Notice;
use cuecard::experiment::Interval;
use cuecard::front::format_cost;
use cuecard::store::Timestamp;
use cuecard::{Code, Diagnostic};
use maud::{Markup, Render, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// `text` as one part of a path, or one value of a query.
pub(super) fn encoded(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

pub(super) fn link(path: &str, query: &[(&str, &str)]) -> String {
    let pairs = Vec::from_iter(
        query.iter().map(|(name, value)| format!("{}={}", encoded(name), encoded(value))),
    );
    if pairs.is_empty() { path.to_owned() } else { format!("{path}?{}", pairs.join("&")) }
}

/// A link to the page of the `id` in the list at `path`.
pub(super) fn entry(path: &str, id: &str, text: impl Render) -> Markup {
    html! { a href={ (path) "/" (encoded(id)) } { (text) } }
}

/// How something stands. It is always said in words too.
#[derive(Clone, Copy)]
pub(super) enum Tone {
    Plain,
    Accent,
    Good,
    Doubtful,
    Bad,
}

impl Render for Tone {
    fn render_to(&self, out: &mut String) {
        *out += ["neutral", "accent", "good", "doubtful", "bad"][*self as usize];
    }
}

pub(super) fn badge(tone: Tone, text: impl Render) -> Markup {
    html! { span.badge.(tone) { (text) } }
}

/// A script puts it into the reader's zone.
pub(super) fn time(at: Timestamp) -> Markup {
    html! { time datetime=(at) { (at.strftime("%F %R UTC")) } }
}

pub(super) fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// The ends of `interval`, each as `show` writes it.
pub(super) fn bounds(Interval { low, high, .. }: Interval, show: impl Fn(f64) -> String) -> Markup {
    html! { span.quiet.bounds { "[" (show(low)) ", " (show(high)) "]" } }
}

pub(super) fn cost(known: Option<f64>) -> String {
    known.map_or_else(|| "–".to_owned(), format_cost)
}

pub(super) fn duration(milliseconds: f64) -> String {
    if milliseconds < 1000.0 {
        format!("{milliseconds:.0} ms")
    } else {
        format!("{:.1} s", milliseconds / 1000.0)
    }
}

/// The head of a page: what it is, and what can be done there.
pub(super) fn heading(title: impl Render, detail: impl Render, actions: impl Render) -> Markup {
    html! { div.heading { div { h1 { (title) } p.quiet { (detail) } } div.actions { (actions) } } }
}

/// What a list shows while it has nothing: why, and what to do next.
pub(super) fn empty(title: &str, text: &str, next: impl Render) -> Markup {
    html! { div.card.empty { h2 { (title) } p { (text) } (next) } }
}

/// A table that scrolls sideways on a narrow screen. A heading that starts with `>` is that of numbers.
pub(super) fn table(headings: &[&str], rows: impl Render) -> Markup {
    html! {
        div.table tabindex="0" {
            table {
                thead { tr { @for name in headings { th.number[name.starts_with('>')] scope="col" { (name.trim_start_matches('>')) } } } }
                tbody { (rows) }
            }
        }
    }
}

/// Figures, each under its name.
pub(super) fn facts(all: &[(&str, String)]) -> Markup {
    html! { dl.facts { @for (name, value) in all { div { dt { (name) } dd { (value) } } } } }
}

/// A sentence, with what stands between backticks set as code.
pub(super) fn worded(text: &str) -> Markup {
    html! {
        @if text.matches('`').count() % 2 == 1 { (text) } @else {
            @for (index, part) in text.split('`').enumerate() { @if index % 2 == 1 { code.word { (part) } } @else { (part) } }
        }
    }
}

/// Warnings as a record keeps them.
pub(super) fn notices(all: &[Notice]) -> Markup {
    // The code is not shown, so any will do for one that this release no longer has.
    let warning = |one: &Notice| Diagnostic {
        hint: one.hint.clone(),
        ..Diagnostic::warning(one.code.parse().unwrap_or(Code::RecordDamaged), &one.message)
    };
    diagnostics(&Vec::from_iter(all.iter().map(warning)))
}

/// What to do about `one` in a browser, where a command or a flag is no help.
fn hint(one: &Diagnostic) -> Option<&str> {
    if one.code == Code::Encoding {
        Some("choose its encoding beside its name")
    } else {
        one.general_hint()
    }
}

/// The engine words these in English alone.
pub(super) fn diagnostics(all: &[Diagnostic]) -> Markup {
    html! {
        @if !all.is_empty() {
            ul.diagnostics lang="en" {
                @for one in all {
                    li.(if one.is_error() { Tone::Bad } else { Tone::Doubtful }) {
                        @if let Some(place) = &one.place {
                            button.place type="button" data-file=(place.file) data-line=(place.line)
                                data-error[one.is_error()] title=(one.message) {
                                (place.file) ":" (place.line)
                            }
                        }
                        span { (worded(&one.message)) }
                        @if let Some(hint) = hint(one) { span.hint { (worded(hint)) } }
                    }
                }
            }
        }
    }
}
