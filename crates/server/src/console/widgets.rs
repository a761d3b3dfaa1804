//! Small components that several pages use.

use cuecard::eval::Notice;
use cuecard::experiment::Interval;
use cuecard::store::Timestamp;
use cuecard::{Code, Diagnostic, SourceLocation};
use cuecard_core::format_cost;
use maud::{Markup, Render, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// The characters that are percent-encoded in a URL.
const URL_ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// Percent-encodes `text` for use as a path segment or query value.
pub(super) fn url_encode(text: &str) -> String {
    utf8_percent_encode(text, URL_ESCAPED).to_string()
}

/// Appends `query` to `path`, percent-encoding its names and values.
pub(super) fn url_with_query(path: &str, query: &[(&str, &str)]) -> String {
    let pairs: Vec<_> = query
        .iter()
        .map(|(name, value)| format!("{}={}", url_encode(name), url_encode(value)))
        .collect();
    if pairs.is_empty() { path.to_owned() } else { format!("{path}?{}", pairs.join("&")) }
}

/// Renders a link to the page at `{path}/{id}`.
pub(super) fn detail_link(path: &str, id: &str, text: impl Render) -> Markup {
    html! { a href={ (path) "/" (url_encode(id)) } { (text) } }
}

/// The colour of a status. The status is always given in words as well.
#[derive(Clone, Copy)]
pub(super) enum Tone {
    Neutral,
    Accent,
    Good,
    Warning,
    Bad,
}

impl Render for Tone {
    fn render_to(&self, out: &mut String) {
        *out += match self {
            Self::Neutral => "neutral",
            Self::Accent => "accent",
            Self::Good => "good",
            Self::Warning => "warning",
            Self::Bad => "bad",
        };
    }
}

pub(super) fn badge(tone: Tone, text: impl Render) -> Markup {
    html! { span.badge.(tone) { (text) } }
}

/// Renders a time in UTC. A script converts it to the user's time zone.
pub(super) fn time(at: Timestamp) -> Markup {
    html! { time datetime=(at) { (at.strftime("%F %R UTC")) } }
}

pub(super) fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// Renders an interval's bounds, each formatted by `show`.
pub(super) fn bounds(
    Interval { low, high, .. }: Interval,
    format_value: impl Fn(f64) -> String,
) -> Markup {
    html! { span.muted.bounds { "[" (format_value(low)) ", " (format_value(high)) "]" } }
}

/// Formats a cost in dollars, or a dash if it is unknown.
pub(super) fn cost(dollars: Option<f64>) -> String {
    dollars.map_or_else(|| "–".to_owned(), format_cost)
}

pub(super) fn duration(milliseconds: f64) -> String {
    if milliseconds < 1000.0 {
        format!("{milliseconds:.0} ms")
    } else {
        format!("{:.1} s", milliseconds / 1000.0)
    }
}

/// Renders a page's title, subtitle and action buttons.
pub(super) fn heading(title: impl Render, detail: impl Render, actions: impl Render) -> Markup {
    html! { div.heading { div { h1 { (title) } p.muted { (detail) } } div.actions { (actions) } } }
}

/// Renders the empty state of a list, with an explanation and a next step.
pub(super) fn empty_state(title: &str, text: &str, next: impl Render) -> Markup {
    html! { div.card.empty { h2 { (title) } p { (text) } (next) } }
}

/// Renders a table that scrolls horizontally on narrow screens. A heading that starts with `>` marks a numeric column.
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

/// Renders a list of labelled values.
pub(super) fn definition_list(items: &[(&str, String)]) -> Markup {
    html! { dl.definitions { @for (name, value) in items { div { dt { (name) } dd { (value) } } } } }
}

/// Renders a sentence, formatting text between backticks as code.
pub(super) fn inline_code(text: &str) -> Markup {
    html! {
        @if text.matches('`').count() % 2 == 1 { (text) } @else {
            @for (index, part) in text.split('`').enumerate() { @if index % 2 == 1 { code.word { (part) } } @else { (part) } }
        }
    }
}

/// Renders the warnings stored in a record.
pub(super) fn stored_warnings(items: &[Notice]) -> Markup {
    message_list(items, |notice| {
        let hint = browser_hint(&notice.code, notice.general_hint());
        message_item(false, None, &notice.message, hint)
    })
}

/// Renders errors and warnings.
pub(super) fn diagnostics(items: &[Diagnostic]) -> Markup {
    message_list(items, |diagnostic| {
        let hint = browser_hint(diagnostic.code.as_str(), diagnostic.general_hint());
        message_item(
            diagnostic.is_error(),
            diagnostic.location.as_deref(),
            &diagnostic.message,
            hint,
        )
    })
}

/// Returns a hint that applies in a browser, where commands and flags are not available.
fn browser_hint<'a>(code: &str, general_hint: Option<&'a str>) -> Option<&'a str> {
    if Code::Encoding == code { Some("choose its encoding beside its name") } else { general_hint }
}

/// Renders a list of the engine's messages, which it produces only in English.
fn message_list<T>(items: &[T], render: impl Fn(&T) -> Markup) -> Markup {
    html! {
        @if !items.is_empty() {
            ul.diagnostics lang="en" { @for item in items { (render(item)) } }
        }
    }
}

fn message_item(
    is_error: bool,
    location: Option<&SourceLocation>,
    message: &str,
    hint: Option<&str>,
) -> Markup {
    html! {
        li.(if is_error { Tone::Bad } else { Tone::Warning }) {
            @if let Some(location) = location {
                button.location type="button" data-file=(location.file) data-line=(location.line)
                    data-error[is_error] title=(message) {
                    (location.file) ":" (location.line)
                }
            }
            span { (inline_code(message)) }
            @if let Some(hint) = hint { span.hint { (inline_code(hint)) } }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_warning_shows_only_a_hint_that_applies_in_a_browser() {
        let warning = Diagnostic::warning(Code::EvalUnstored, "look out");
        let render = |warning: Diagnostic| stored_warnings(&[Notice::from(&warning)]).into_string();
        assert!(render(warning.clone().hint("try again")).contains("try again"));
        assert_eq!(render(warning.clone().cli_hint("pass `--json`")), render(warning));
    }
}
