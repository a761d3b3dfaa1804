//! An A/B test's report: the verdict, the variants, and how the confidence intervals narrowed over time.

use cuecard::experiment::{ArmReport, Conclusion, Direction, Report, Snapshot};
use cuecard_core::format_count;
use maud::{Markup, html};

use super::{headline, policy_name, state_badge};
use crate::console::charts::{BarSegment, colour_class, confidence_band, stacked_bar, swatch};
use crate::console::forms::{Dialog, override_field, reason_field, render_dialog};
use crate::console::lang::{Lang, localize};
use crate::console::layout::View;
use crate::console::page_request::{PageRequest, PageResult};
use crate::console::widgets::{
    bounds, detail_link, diagnostics, empty_state, heading, inline_code, percent, table, time,
    url_encode, url_with_query,
};

/// Renders the report of one A/B test.
pub(in crate::console) fn report(request: &PageRequest) -> PageResult {
    let lang = request.lang;
    let report = request.engine().report(&request.id)?;
    let history = request.engine().experiment_history(&request.id)?;
    let (tone, short_verdict) = headline(lang, &report);
    let metric = &report.metric;
    // The summary has the form `verdict: explanation`, and the verdict is shown in bold.
    let (verdict, explanation) =
        report.summary.split_once(": ").unwrap_or((&short_verdict, &report.summary));
    let verdict =
        lang.pick(format!("{}: ", verdict.replace('`', "")), format!("{short_verdict}："));
    let explanation = lang.pick(explanation.to_owned(), chinese_summary(&report));
    let detail = html! {
        (detail_link("/prompts", &report.prompt, &report.prompt)) " · " (policy_name(lang, report.design.policy)) " · "
        @if report.design.direction == Direction::Higher {
            (inline_code(&localize!(lang, "a higher `{metric}` is better", "`{metric}` 越高越好")))
        }
        @else { (inline_code(&localize!(lang, "a lower `{metric}` is better", "`{metric}` 越低越好"))) }
        " · " (time(report.started_at)) @if let Some(end) = report.stopped_at { " – " (time(end)) }
    };
    let actions = html! {
        @if report.stopped_at.is_none() {
            button data-open="stop" { (lang.pick("Stop…", "停止…")) }
            @if report.winner.is_some() {
                button.primary data-open="promote" { (lang.pick("Stop and promote…", "停止并上线…")) }
            }
        }
    };
    let body = html! {
        (heading(html! { (report.id) " " (state_badge(lang, &report)) }, detail, actions))
        section.verdict.(tone) { p { strong { (verdict) } (inline_code(&explanation)) } }
        (diagnostics(&report.warnings))
        (arms_table(lang, &report))
        (history_charts(lang, &report, &history))
        (dialogs(lang, &report))
    };
    Ok(View::new(&report.id, body))
}

/// Returns the Chinese equivalent of the report's `summary`.
fn chinese_summary(report: &Report) -> String {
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
fn format_metric(report: &Report, value: f64, is_signed: bool) -> String {
    let (min, max) = report.design.range;
    let digits = (3.0 - (max - min).log10().floor()).clamp(0.0, 9.0) as usize;
    if is_signed && value != 0.0 {
        format!("{value:+.digits$}")
    } else {
        format!("{value:.digits$}")
    }
}

/// Renders each arm's (variant's) share of the traffic, its mean and its difference from the control.
fn arms_table(lang: Lang, report: &Report) -> Markup {
    let total = report.arms.iter().map(|arm| arm.assigned).sum::<u64>();
    let segment = |(index, arm): (usize, &ArmReport)| BarSegment {
        class: colour_class(index),
        name: arm.name.clone(),
        size: arm.assigned as usize,
    };
    let row = |index: usize, arm: &ArmReport| {
        html! {
            tr {
                td {
                    (swatch(&colour_class(index))) b { (arm.name) }
                    @if index == 0 { span.muted { " " (lang.pick("control", "对照组")) } }
                }
                td { a href=(url_with_query("/", &[("prompt", &arm.prompt)])) { (arm.prompt) } }
                td.number {
                    (format_count(arm.assigned as usize)) @if total > 0 {
                        span.muted { " · " (percent(arm.assigned as f64 / total as f64)) }
                    }
                }
                td.number { (format_count(arm.units as usize)) }
                td.number { (arm.mean.map_or_else(|| "–".into(), |mean| format_metric(report, mean, false))) }
                td.number {
                    @if let Some(comparison) = arm.against_control {
                        b { (format_metric(report, comparison.difference.estimate, true)) }
                        " " (bounds(comparison.difference, |end| format_metric(report, end, true)))
                    }
                }
            }
        }
    };
    let headings = lang.pick(
        ["Arm", "Version", ">Share of traffic", ">With feedback", ">Mean", ">Against control"],
        ["分组", "版本", ">流量占比", ">有反馈的单元", ">均值", ">相对对照组"],
    );
    html! {
        div.card {
            @if total > 0 {
                div.pad {
                    (stacked_bar(
                        lang.pick("Each arm's share of traffic", "各组的流量占比"),
                        &report.arms.iter().enumerate().map(segment).collect::<Vec<_>>(),
                    ))
                }
            }
            (table(&headings, html! { @for (index, arm) in report.arms.iter().enumerate() { (row(index, arm)) } }))
        }
    }
}

/// Draws a chart for each arm but the control, of how its difference from the control changed as feedback arrived.
fn history_charts(lang: Lang, report: &Report, history: &[Snapshot]) -> Markup {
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
                lang,
                "`{name}` against `{control}`: the difference in mean `{metric}`",
                "`{name}` 组与 `{control}` 组的 `{metric}` 均值之差"
            );
            h2 { (inline_code(&title)) }
            figure.card.chart {
                (confidence_band(&title, &colour_class(*index), points, |value| format_metric(report, value, true)))
                figcaption.muted {
                    span { (time(history[0].at)) }
                    span { (lang.pick("Units with feedback", "有反馈的单元数")) }
                    span { (time(history[history.len() - 1].at)) }
                }
            }
        }
        @if charts.is_empty() {
            (empty_state(
                lang.pick("Nothing to chart yet", "还没有可绘制的数据"),
                lang.pick(
                    "Call the prompt with a unit, and send feedback on that call. The chart grows as it comes in.",
                    "调用提示词时带上用户单元，再为该调用提交反馈，图表会随之生成。",
                ),
                html! {
                    code.command { "cuecard run " (report.prompt) " --unit USER" }
                    code.command { "cuecard feedback CALL VALUE" }
                },
            ))
        } @else if report.design.horizon.is_none() {
            p.muted { (lang.pick(
                "The band holds the differences that are not yet ruled out, however often it is looked at. A winner's lies clear of zero.",
                "色带是尚未被排除的差值范围，随时查看都有效。色带完全离开零线，才可能判出胜负。",
            )) }
        } @else {
            p.muted {
                (lang.pick(
                    "This experiment is judged once, at its planned size. Until then the band proves nothing.",
                    "此实验只在达到计划样本量时判定一次，此前的色带不能作为依据。",
                ))
            }
        }
    }
}

/// Renders the dialogs that stop the test, with or without promoting the winner.
fn dialogs(lang: Lang, report: &Report) -> Markup {
    let api = format!("POST /v1/experiments/{}/stop", url_encode(&report.id));
    let name = &report.prompt;
    let winner = report.winning_prompt().unwrap_or_default();
    let stop_fields = html! {
        p.muted {
            (localize!(lang, "All calls of {name} go to production again.", "{name} 的所有调用将回到 production 版本。"))
        }
        (reason_field(lang))
    };
    let promote_fields = html! {
        input type="hidden" name="promote" value="true" data-as="json";
        p.muted { (localize!(lang, "Production moves to {winner}.", "production 将指向 {winner}。")) }
        (reason_field(lang))
        (override_field(lang))
    };
    let stop = Dialog {
        id: "stop",
        title: lang.pick("Stop the experiment", "停止实验"),
        submit_label: lang.pick("Stop", "停止"),
        api: &api,
        redirect: None,
    };
    let promote = Dialog {
        id: "promote",
        title: lang.pick("Stop and promote the winner", "停止并上线胜出的版本"),
        submit_label: lang.pick("Promote", "上线"),
        api: &api,
        redirect: None,
    };
    html! {
        (render_dialog(lang, stop, stop_fields))
        (render_dialog(lang, promote, promote_fields))
    }
}
