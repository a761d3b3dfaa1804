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
use super::charts::range;
use super::lang::Lang;
use super::layout::View;
use super::page_request::{PageRequest, PageResult};
use super::widgets::{Tone, badge, empty, entry, heading, percent, table, time};

fn verdict(t: Lang, verdict: GateVerdict) -> (Tone, &'static str) {
    match verdict {
        GateVerdict::Pass => (Tone::Good, t.of("The gate passes", "门禁通过")),
        GateVerdict::Inconclusive => (Tone::Warning, t.of("Inconclusive", "尚无定论")),
        GateVerdict::Fail => (Tone::Bad, t.of("The gate fails", "门禁未通过")),
    }
}

pub(super) fn list(request: &PageRequest) -> PageResult {
    let t = request.t;
    let Page { items: runs, next, warnings } =
        request.engine().evals_page(request.paging("after"))?;
    let title = t.of("Evals", "评测");
    let new_button =
        html! { a.button.primary href="/new/eval" { (t.of("Start a run", "新建评测")) } };
    let headings = t.of(
        ["Suite", "Prompts", "Pass rate", ">Tries", "Gate", "When"],
        ["测试集", "提示词", "通过率", ">次数", "门禁", "时间"],
    );
    let body = html! {
        (heading(
            title,
            t.of(
                "How prompts do on a suite of cases, and whether a change may be released.",
                "提示词在测试集上的表现，以及改动能否上线。",
            ),
            html! { @if !runs.is_empty() { (new_button) } },
        ))
        @if runs.is_empty() {
            (empty(
                t.of("No run yet", "还没有评测"),
                t.of(
                    "Give a published prompt some cases, each with what a good reply holds.",
                    "为已发布的提示词准备一些用例，并写明好的回复应包含什么。",
                ),
                html! { (new_button) code.command { "cuecard eval suite.yaml --baseline NAME" } },
            ))
        } @else {
            div.card { (table(&headings, html! { @for run in &runs { (row(t, run)) } })) }
        }
        (super::widgets::diagnostics(&warnings))
        (request.pager("after", next.as_deref()))
    };
    Ok(View::new(title, body))
}

/// Returns a column's title. A path is shortened to its file name, since the reader may be on another machine.
fn title(column: &Column) -> &str {
    if cuecard::registry::is_path(&column.prompt) {
        cuecard_core::file_name(&column.prompt)
    } else {
        &column.prompt
    }
}

/// Draws a pass rate for `column`, using a distinct colour for the baseline.
fn rate(column: &Column, share: Interval) -> Markup {
    range(if column.baseline { "base" } else { "c0" }, share)
}

fn row(t: Lang, run: &RunSummary) -> Markup {
    html! {
        tr {
            td {
                b { (entry("/evals", &run.id, &run.suite)) }
                @if !run.candidates.is_empty() { " " (badge(Tone::Accent, t.of("optimiser", "优化器"))) }
            }
            td { @for column in &run.columns { p.quiet[column.baseline] { (title(column)) } } }
            td {
                @for column in &run.columns {
                    p.rate.quiet[column.baseline] {
                        span { (percent(column.summary.pass_rate.estimate)) } (rate(column, column.summary.pass_rate))
                    }
                }
            }
            td.number { (format_count(run.total)) }
            td { @if let Some((tone, word)) = run.verdict.map(|outcome| verdict(t, outcome)) { (badge(tone, word)) } }
            td.quiet { (time(run.at)) }
        }
    }
}
