//! An A/B test's report: the verdict, the variants, and how the confidence intervals narrowed over time.

use cuecard::experiment::{ArmReport, Conclusion, Direction, Report, Snapshot};
use cuecard_core::format_count;
use maud::{Markup, html};

use super::{headline, policy, state};
use crate::console::charts::{Share, band, bar, colour, swatch};
use crate::console::forms::{dialog, override_field, reason};
use crate::console::lang::{Lang, localize};
use crate::console::layout::View;
use crate::console::page_request::{PageRequest, PageResult};
use crate::console::widgets::{
    bounds, diagnostics, empty, encoded, entry, heading, inline_code, link, percent, table, time,
};

pub(in crate::console) fn report(request: &PageRequest) -> PageResult {
    let t = request.t;
    let report = request.engine().report(&request.id)?;
    let history = request.engine().experiment_history(&request.id)?;
    let (tone, words) = headline(t, &report);
    let metric = &report.metric;
    let (lead, rest) = report.summary.split_once(": ").unwrap_or((&words, &report.summary));
    let [lead, rest] = t.of(
        [format!("{}: ", lead.replace('`', "")), rest.to_owned()],
        [format!("{words}："), in_chinese(&report)],
    );
    let detail = html! {
        (entry("/prompts", &report.prompt, &report.prompt)) " · " (policy(t, report.design.policy)) " · "
        @if report.design.direction == Direction::Higher {
            (inline_code(&localize!(t, "a higher `{metric}` is better", "`{metric}` 越高越好")))
        }
        @else { (inline_code(&localize!(t, "a lower `{metric}` is better", "`{metric}` 越低越好"))) }
        " · " (time(report.started_at)) @if let Some(end) = report.stopped_at { " – " (time(end)) }
    };
    let actions = html! {
        @if report.stopped_at.is_none() {
            button data-open="stop" { (t.of("Stop…", "停止…")) }
            @if report.winner.is_some() {
                button.primary data-open="promote" { (t.of("Stop and promote…", "停止并上线…")) }
            }
        }
    };
    let body = html! {
        (heading(html! { (report.id) " " (state(t, &report)) }, detail, actions))
        section.verdict.(tone) { p { strong { (lead) } (inline_code(&rest)) } }
        (diagnostics(&report.warnings))
        (arms(t, &report))
        (over_time(t, &report, &history))
        (dialogs(t, &report))
    };
    Ok(View::new(&report.id, body))
}

/// Returns the Chinese equivalent of the report's `summary`.
fn in_chinese(report: &Report) -> String {
    let needed = match report.units_needed {
        Some(units) if report.stopped_at.is_none() => {
            format!("大约还需要 {} 个有反馈的单元。", format_count(units as usize))
        }
        _ => String::new(),
    };
    match (report.verdict, report.best.as_ref()) {
        (Conclusion::SplitMismatch, _) => {
            "各组的单元数与设定的权重不符，比较结果不可信。".to_owned()
        }
        (Conclusion::Winner, Some(winner)) => {
            format!("`{winner}` 组的 `{}` 均值优于其他各组，差异显著。", report.metric)
        }
        (Conclusion::NotYetKnown, _) if report.design.horizon.is_some() => {
            "已达到计划的样本量，没有哪一组明显优于其他各组。".to_owned()
        }
        (Conclusion::NotYetKnown, Some(best)) => {
            format!("`{best}` 组暂时领先或持平，但可能只是偶然。{needed}")
        }
        _ => format!(
            "每组至少需要 {} 个单元的反馈。{needed}",
            report.design.horizon.unwrap_or(report.design.min_units)
        ),
    }
}

/// Formats a metric value with a precision that suits the metric's range.
fn figure(report: &Report, value: f64, is_signed: bool) -> String {
    let digits = (3.0 - (report.design.range.1 - report.design.range.0).log10().floor())
        .clamp(0.0, 9.0) as usize;
    if is_signed && value != 0.0 {
        format!("{value:+.digits$}")
    } else {
        format!("{value:.digits$}")
    }
}

fn arms(t: Lang, report: &Report) -> Markup {
    let total = report.arms.iter().map(|arm| arm.assigned).sum::<u64>();
    let share = |(index, arm): (usize, &ArmReport)| Share {
        class: colour(index),
        name: arm.name.clone(),
        size: arm.assigned as usize,
    };
    let row = |index: usize, arm: &ArmReport| {
        html! {
            tr {
                td {
                    (swatch(&colour(index))) b { (arm.name) }
                    @if index == 0 { span.quiet { " " (t.of("control", "对照组")) } }
                }
                td { a href=(link("/", &[("prompt", &arm.prompt)])) { (arm.prompt) } }
                td.number {
                    (format_count(arm.assigned as usize)) @if total > 0 {
                        span.quiet { " · " (percent(arm.assigned as f64 / total as f64)) }
                    }
                }
                td.number { (format_count(arm.units as usize)) }
                td.number { (arm.mean.map_or_else(|| "–".into(), |mean| figure(report, mean, false))) }
                td.number {
                    @if let Some(comparison) = arm.against_control {
                        b { (figure(report, comparison.difference.estimate, true)) }
                        " " (bounds(comparison.difference, |end| figure(report, end, true)))
                    }
                }
            }
        }
    };
    let headings = t.of(
        ["Arm", "Version", ">Share of traffic", ">With feedback", ">Mean", ">Against control"],
        ["分组", "版本", ">流量占比", ">有反馈的单元", ">均值", ">相对对照组"],
    );
    html! {
        div.card {
            @if total > 0 {
                div.pad {
                    (bar(
                        t.of("Each arm's share of traffic", "各组的流量占比"),
                        &report.arms.iter().enumerate().map(share).collect::<Vec<_>>(),
                    ))
                }
            }
            (table(&headings, html! { @for (index, arm) in report.arms.iter().enumerate() { (row(index, arm)) } }))
        }
    }
}

fn over_time(t: Lang, report: &Report, history: &[Snapshot]) -> Markup {
    let points = |index: usize| -> Vec<_> {
        history
            .iter()
            .filter_map(|snapshot| Some((snapshot.units, snapshot.differences[index]?)))
            .collect()
    };
    let charts: Vec<_> = (1..report.arms.len())
        .map(|index| (index, points(index)))
        .filter(|(_, points)| points.len() > 1)
        .collect();
    let control = &report.arms[0].name;
    let metric = &report.metric;
    html! {
        @for (index, points) in &charts {
            @let name = &report.arms[*index].name;
            @let title = localize!(
                t,
                "`{name}` against `{control}`: the difference in mean `{metric}`",
                "`{name}` 组与 `{control}` 组的 `{metric}` 均值之差"
            );
            h2 { (inline_code(&title)) }
            figure.card.chart {
                (band(&title, &colour(*index), points, |value| figure(report, value, true)))
                figcaption.quiet {
                    span { (time(history[0].at)) }
                    span { (t.of("Units with feedback", "有反馈的单元数")) }
                    span { (time(history[history.len() - 1].at)) }
                }
            }
        }
        @if charts.is_empty() {
            (empty(
                t.of("Nothing to chart yet", "还没有可绘制的数据"),
                t.of(
                    "Call the prompt with a unit, and send feedback on that call. The chart grows as it comes in.",
                    "调用提示词时带上用户单元，再为该调用提交反馈，图表会随之生成。",
                ),
                html! {
                    code.command { "cuecard run " (report.prompt) " --unit USER" }
                    code.command { "cuecard feedback CALL VALUE" }
                },
            ))
        } @else if report.design.horizon.is_none() {
            p.quiet { (t.of(
                "The band holds the differences that are not yet ruled out, however often it is looked at. A winner's lies clear of zero.",
                "色带是尚未被排除的差值范围，随时查看都有效。色带完全离开零线，才可能判出胜负。",
            )) }
        } @else {
            p.quiet {
                (t.of(
                    "This experiment is judged once, at its planned size. Until then the band proves nothing.",
                    "此实验只在达到计划样本量时判定一次，此前的色带不能作为依据。",
                ))
            }
        }
    }
}

fn dialogs(t: Lang, report: &Report) -> Markup {
    let api = format!("POST /v1/experiments/{}/stop", encoded(&report.id));
    let name = &report.prompt;
    let winner = report.winning_prompt().unwrap_or_default();
    let stopping = html! {
        p.quiet {
            (localize!(t, "All calls of {name} go to production again.", "{name} 的所有调用将回到 production 版本。"))
        }
        (reason(t))
    };
    let promoting = html! {
        input type="hidden" name="promote" value="true" data-as="json";
        p.quiet { (localize!(t, "Production moves to {winner}.", "production 将指向 {winner}。")) }
        (reason(t))
        (override_field(t))
    };
    html! {
        (dialog(t, "stop", (&api, None), [t.of("Stop the experiment", "停止实验"), t.of("Stop", "停止")], stopping))
        (dialog(
            t,
            "promote",
            (&api, None),
            [t.of("Stop and promote the winner", "停止并上线胜出的版本"), t.of("Promote", "上线")],
            promoting,
        ))
    }
}
