//! The table of an evaluation run's results, with a row per case and a column per prompt.

use cuecard::eval::{CaseFilter, CaseResult, CaseStatus, Column, EvalRun};
use cuecard_core::truncate_text;
use maud::{Markup, html};
use serde_json::{Map, Value};

use super::column_title;
use crate::console::lang::Lang;
use crate::console::page_request::PageRequest;
use crate::console::widgets::{Tone, badge, inline_code, url_encode, url_with_query};

/// The values of the query parameter `cases`, and the filter that each selects.
pub(super) const FILTERS: [(&str, CaseFilter); 3] = [
    ("all", CaseFilter::All),
    ("failures", CaseFilter::Failures),
    ("regressions", CaseFilter::Regressions),
];

/// Text longer than this is collapsed until the user expands it.
const PREVIEW_BYTES: usize = 240;

pub(super) fn column_heading(lang: Lang, column: &Column) -> Markup {
    html! {
        b { (column_title(column)) }
        @if column.baseline { " " (badge(Tone::Neutral, lang.pick("baseline", "基线"))) }
        p.muted { (column.model) }
    }
}

/// Renders the links that choose a filter, and the cases of `run`, which `filter` has already selected.
pub(super) fn results_table(request: &PageRequest, run: &EvalRun, filter: CaseFilter) -> Markup {
    let lang = request.lang;
    let columns = &run.summary.columns;
    let names = lang.pick(["All", "Failures", "Regressions"], ["全部", "未通过", "变差"]);
    let offered = FILTERS.into_iter().zip(names).filter(|((_, option), _)| {
        *option != CaseFilter::Regressions || run.summary.verdict.is_some()
    });
    html! {
        div.subheading #cases {
            h2 { (lang.pick("Cases", "用例")) }
            nav.filters aria-label=(lang.pick("Which cases", "筛选用例")) {
                @for ((value, option), name) in offered {
                    a href={ (url_with_query(
                        &format!("/evals/{}", url_encode(&request.id)),
                        &[("cases", value)],
                    )) "#cases" } aria-current=[(option == filter).then_some("true")] { (name) }
                }
            }
        }
        div.card.table tabindex="0" {
            @if run.cases.is_empty() {
                p.muted.pad { (lang.pick("There is no such case.", "没有这样的用例。")) }
            } @else {
                table.matrix {
                    thead {
                        tr {
                            th scope="col" { (lang.pick("Case", "用例")) }
                            @for column in columns { th scope="col" { (column_heading(lang, column)) } }
                        }
                    }
                    tbody {
                        @for case in &run.cases {
                            tr {
                                th scope="row" { b { (case.id) } (inputs(case)) }
                                @for index in 0..columns.len() { td { (cell(lang, run, case, index)) } }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// Renders `text`, collapsed to a preview if it is long.
fn collapsible(text: &str) -> Markup {
    html! {
        @if text.len() <= PREVIEW_BYTES { div.text { (text) } }
        @else { details.text { summary { span { (truncate_text(text, PREVIEW_BYTES)) } } (text) } }
    }
}

/// Renders a case's inputs, one per line.
fn inputs(case: &CaseResult) -> Markup {
    let values: Map<String, Value> = serde_json::from_str(&case.inputs.json()).unwrap_or_default();
    let line = |(name, value): (&String, &Value)| {
        format!("{name}: {}", value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    };
    let lines: Vec<_> = values.iter().filter(|(name, _)| *name != "id").map(line).collect();
    html! { div.muted { (collapsible(&lines.join("\n"))) } }
}

/// Renders a case's result in one column. If the case was repeated, shows the first attempt that did not pass.
fn cell(lang: Lang, run: &EvalRun, case: &CaseResult, index: usize) -> Markup {
    let attempts = case.outcomes_in(index);
    let first_failure = attempts.clone().find(|attempt| !attempt.is_pass());
    let Some(shown) = first_failure.or_else(|| attempts.clone().next()) else {
        return Markup::default();
    };
    let (tone, label) = match shown.status {
        CaseStatus::Pass => (Tone::Good, lang.pick("pass", "通过")),
        CaseStatus::Fail if shown.is_unsafe() => (Tone::Bad, lang.pick("unsafe", "不安全")),
        CaseStatus::Fail => (Tone::Bad, lang.pick("fail", "未通过")),
        CaseStatus::Error => (Tone::Warning, lang.pick("error", "出错")),
    };
    html! {
        (badge(tone, label))
        @if run.is_regression(case, index) { " " (badge(Tone::Warning, lang.pick("got worse", "变差"))) }
        @let attempt_count = attempts.clone().count();
        @if attempt_count > 1 {
            " " span.muted { (attempts.filter(|attempt| attempt.is_pass()).count()) " / " (attempt_count) }
        }
        (collapsible(&shown.response_text()))
        @for reason in shown.reasons() { p.reason lang="en" { (inline_code(&reason)) } }
    }
}
