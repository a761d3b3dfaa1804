//! The table of an evaluation run's results, with a row per case and a column per prompt.

use cuecard::eval::{CaseFilter, CaseResult, CaseStatus, Column, EvalRun};
use cuecard_core::truncate_text;
use maud::{Markup, html};
use serde_json::{Map, Value};

use super::title;
use crate::console::lang::Lang;
use crate::console::page_request::PageRequest;
use crate::console::widgets::{Tone, badge, encoded, inline_code, link};

pub(super) const FILTERS: [(&str, CaseFilter); 3] = [
    ("all", CaseFilter::All),
    ("failures", CaseFilter::Failures),
    ("regressions", CaseFilter::Regressions),
];

/// Text longer than this is collapsed until the user expands it.
const PREVIEW_BYTES: usize = 240;

pub(super) fn head(t: Lang, column: &Column) -> Markup {
    html! {
        b { (title(column)) }
        @if column.baseline { " " (badge(Tone::Plain, t.of("baseline", "基线"))) }
        p.quiet { (column.model) }
    }
}

pub(super) fn matrix(request: &PageRequest, run: &EvalRun, filter: CaseFilter) -> Markup {
    let t = request.t;
    let columns = &run.summary.columns;
    let names = t.of(["All", "Failures", "Regressions"], ["全部", "未通过", "变差"]);
    let offered = FILTERS.into_iter().zip(names).filter(|((_, option), _)| {
        *option != CaseFilter::Regressions || run.summary.verdict.is_some()
    });
    html! {
        div.subheading #cases {
            h2 { (t.of("Cases", "用例")) }
            nav.filters aria-label=(t.of("Which cases", "筛选用例")) {
                @for ((value, option), name) in offered {
                    a href={ (link(
                        &format!("/evals/{}", encoded(&request.id)),
                        &[("cases", value)],
                    )) "#cases" } aria-current=[(option == filter).then_some("true")] { (name) }
                }
            }
        }
        div.card.table tabindex="0" {
            @if run.cases.is_empty() {
                p.quiet.pad { (t.of("There is no such case.", "没有这样的用例。")) }
            } @else {
                table.matrix {
                    thead {
                        tr {
                            th scope="col" { (t.of("Case", "用例")) }
                            @for column in columns { th scope="col" { (head(t, column)) } }
                        }
                    }
                    tbody {
                        @for case in &run.cases {
                            tr {
                                th scope="row" { b { (case.id) } (inputs(case)) }
                                @for index in 0..columns.len() { td { (cell(t, run, case, index)) } }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn collapsible(text: &str) -> Markup {
    html! {
        @if text.len() <= PREVIEW_BYTES { div.text { (text) } }
        @else { details.text { summary { span { (truncate_text(text, PREVIEW_BYTES)) } } (text) } }
    }
}

fn inputs(case: &CaseResult) -> Markup {
    let all: Map<String, Value> = serde_json::from_str(&case.inputs.json()).unwrap_or_default();
    let line = |(name, value): (&String, &Value)| {
        format!("{name}: {}", value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    };
    let lines: Vec<_> = all.iter().filter(|(name, _)| *name != "id").map(line).collect();
    html! { div.quiet { (collapsible(&lines.join("\n"))) } }
}

/// Renders a case's result in one column. If the case was repeated, shows the first attempt that did not pass.
fn cell(t: Lang, run: &EvalRun, case: &CaseResult, index: usize) -> Markup {
    let attempts = case.outcomes_in(index);
    let Some(shown) =
        attempts.clone().find(|attempt| !attempt.is_pass()).or_else(|| attempts.clone().next())
    else {
        return Markup::default();
    };
    let (tone, word) = match shown.status {
        CaseStatus::Pass => (Tone::Good, t.of("pass", "通过")),
        CaseStatus::Fail if shown.is_unsafe() => (Tone::Bad, t.of("unsafe", "不安全")),
        CaseStatus::Fail => (Tone::Bad, t.of("fail", "未通过")),
        CaseStatus::Error => (Tone::Warning, t.of("error", "出错")),
    };
    html! {
        (badge(tone, word))
        @if run.is_regression(case, index) { " " (badge(Tone::Warning, t.of("got worse", "变差"))) }
        @if let all @ 2.. = attempts.clone().count() {
            " " span.quiet { (attempts.filter(|attempt| attempt.is_pass()).count()) " / " (all) }
        }
        (collapsible(&shown.response_text()))
        @for reason in shown.reasons() { p.reason lang="en" { (inline_code(&reason)) } }
    }
}
