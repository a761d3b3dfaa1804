//! The A/B test pages: the list, a test's report, and the form that starts a test.

mod form;
mod report;

use cuecard::experiment::{Allocation, Conclusion, Report};
use cuecard_core::format_count;
use maud::{Markup, html};

pub(super) use self::form::form;
pub(super) use self::report::report;
use super::lang::Lang;
use super::layout::View;
use super::page_request::{PageRequest, PageResult};
use super::widgets::{Tone, badge, detail_link, empty_state, heading, table, time};

fn policy_name(lang: Lang, policy: Allocation) -> &'static str {
    match policy {
        Allocation::Split => lang.pick("A fixed split", "固定分流"),
        Allocation::Thompson => lang.pick("Thompson sampling", "汤普森采样"),
        Allocation::Ucb1 => "UCB1",
    }
}

fn state_badge(lang: Lang, report: &Report) -> Markup {
    match report.stopped_at {
        None => badge(Tone::Accent, lang.pick("live", "进行中")),
        Some(_) => badge(Tone::Neutral, lang.pick("stopped", "已停止")),
    }
}

/// Summarizes the verdict in a few words.
fn headline(lang: Lang, report: &Report) -> (Tone, String) {
    match (report.verdict, &report.winner) {
        (_, Some(winner)) => {
            (Tone::Good, lang.pick(format!("{winner} wins"), format!("{winner} 胜出")))
        }
        (Conclusion::SplitMismatch, _) => {
            (Tone::Bad, lang.pick("The split is off", "分流异常").into())
        }
        (Conclusion::TooFewUnits, _) => {
            (Tone::Neutral, lang.pick("Too early to say", "样本还不够").into())
        }
        _ => (Tone::Warning, lang.pick("Not yet known", "尚无定论").into()),
    }
}

/// Renders the list of A/B tests.
pub(super) fn list(request: &PageRequest) -> PageResult {
    let lang = request.lang;
    let page = request.engine().experiments_page(request.paging("after"))?;
    let row = |report: &Report| {
        let (tone, short_verdict) = headline(lang, report);
        html! {
            tr {
                td { b { (detail_link("/experiments", &report.id, &report.id)) } " " (state_badge(lang, report)) }
                td {
                    (report.arms.iter().map(|arm| &*arm.prompt).collect::<Vec<_>>().join(" · ")) p.muted {
                        (policy_name(lang, report.design.policy))
                    }
                }
                td { (report.metric) }
                td.number { (format_count(report.arms.iter().map(|arm| arm.units as usize).sum())) }
                td { (badge(tone, short_verdict)) }
                td.muted { (time(report.started_at)) }
            }
        }
    };
    let title = lang.pick("Experiments", "实验");
    let new_button = html! { a.button.primary href="/new/experiment" { (lang.pick("Start an experiment", "新建实验")) } };
    let headings = lang.pick(
        ["Experiment", "Arms", "Metric", ">With feedback", "Verdict", "Started"],
        ["实验", "分组", "指标", ">有反馈的单元", "结论", "开始时间"],
    );
    let body = html! {
        (heading(
            title,
            lang.pick("Which version is better, by the feedback of live traffic.", "根据线上反馈，判断哪个版本更好。"),
            html! { @if !page.items.is_empty() { (new_button) } },
        ))
        @if page.items.is_empty() {
            (empty_state(
                lang.pick("No experiment yet", "还没有实验"),
                lang.pick(
                    "Publish two versions of a prompt, and share its traffic between them.",
                    "先发布同一提示词的两个版本，再把流量分给它们。",
                ),
                html! { (new_button) code.command { "cuecard experiment create ID --arm a=NAME@1 --arm b=NAME@2" } },
            ))
        } @else {
            div.card { (table(&headings, html! { @for report in &page.items { (row(report)) } })) }
        }
        (super::widgets::diagnostics(&page.warnings))
        (request.pager("after", page.next.as_deref()))
    };
    Ok(View::new(title, body))
}
