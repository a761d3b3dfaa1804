//! The evaluation pages: the list of runs, a run's report, and the form that starts a run.

mod cases;
mod run;
mod start;

use cuecard::eval::{Column, GateVerdict, RunSummary};
use cuecard::experiment::Interval;
use cuecard::store::Page;
use cuecard_core::format_count;
use maud::{Markup, html};

pub(super) use self::run::run;
pub(super) use self::start::{form, start};
use super::charts::interval_chart;
use super::lang::Lang;
use super::layout::View;
use super::page_request::{PageRequest, PageResult};
use super::widgets::{Tone, badge, detail_link, empty_state, heading, percent, table, time};

fn verdict_label(lang: Lang, verdict: GateVerdict) -> (Tone, &'static str) {
    match verdict {
        GateVerdict::Pass => (Tone::Good, lang.pick("The gate passes", "门禁通过")),
        GateVerdict::Inconclusive => (Tone::Warning, lang.pick("Inconclusive", "尚无定论")),
        GateVerdict::Fail => (Tone::Bad, lang.pick("The gate fails", "门禁未通过")),
    }
}

/// Renders the list of stored runs.
pub(super) fn list(request: &PageRequest) -> PageResult {
    let lang = request.lang;
    let Page { items: runs, next, warnings } =
        request.engine().evals_page(request.paging("after"))?;
    let title = lang.pick("Evals", "评测");
    let new_button =
        html! { a.button.primary href="/new/eval" { (lang.pick("Start a run", "新建评测")) } };
    let headings = lang.pick(
        ["Suite", "Prompts", "Pass rate", ">Tries", "Gate", "When"],
        ["测试集", "提示词", "通过率", ">次数", "门禁", "时间"],
    );
    let body = html! {
        (heading(
            title,
            lang.pick(
                "How prompts do on a suite of cases, and whether a change may be released.",
                "提示词在测试集上的表现，以及改动能否上线。",
            ),
            html! { @if !runs.is_empty() { (new_button) } },
        ))
        @if runs.is_empty() {
            (empty_state(
                lang.pick("No run yet", "还没有评测"),
                lang.pick(
                    "Give a published prompt some cases, each with what a good reply holds.",
                    "为已发布的提示词准备一些用例，并写明好的回复应包含什么。",
                ),
                html! { (new_button) code.command { "cuecard eval suite.yaml --baseline NAME" } },
            ))
        } @else {
            div.card { (table(&headings, html! { @for run in &runs { (row(lang, run)) } })) }
        }
        (super::widgets::diagnostics(&warnings))
        (request.pager("after", next.as_deref()))
    };
    Ok(View::new(title, body))
}

/// Returns a column's title. A path is shortened to its file name, since the reader may be on another machine.
fn column_title(column: &Column) -> &str {
    if cuecard::registry::is_path(&column.prompt) {
        cuecard_core::file_name(&column.prompt)
    } else {
        &column.prompt
    }
}

/// Draws a pass rate for `column`, using a distinct colour for the baseline.
fn pass_rate_chart(column: &Column, share: Interval) -> Markup {
    interval_chart(if column.baseline { "base" } else { "c0" }, share)
}

fn row(lang: Lang, run: &RunSummary) -> Markup {
    html! {
        tr {
            td {
                b { (detail_link("/evals", &run.id, &run.suite)) }
                @if !run.candidates.is_empty() { " " (badge(Tone::Accent, lang.pick("optimiser", "优化器"))) }
            }
            td { @for column in &run.columns { p.muted[column.baseline] { (column_title(column)) } } }
            td {
                @for column in &run.columns {
                    p.rate.muted[column.baseline] {
                        span { (percent(column.summary.pass_rate.estimate)) } (pass_rate_chart(column, column.summary.pass_rate))
                    }
                }
            }
            td.number { (format_count(run.total)) }
            td { @if let Some((tone, label)) = run.verdict.map(|outcome| verdict_label(lang, outcome)) { (badge(tone, label)) } }
            td.muted { (time(run.at)) }
        }
    }
}
