//! An evaluation run's report: the release gate's verdict, each column's metrics and the optimizer's candidates.

use cuecard::eval::{Advice, CaseFilter, Column, Gate, GateVerdict, RunSummary};
use cuecard::experiment::Interval;
use cuecard::optimize::Candidate;
use cuecard_core::format_count;
use maud::{Markup, html};

use super::{cases, column_title, pass_rate_chart, verdict_label};
use crate::console::lang::{Lang, localize};
use crate::console::layout::View;
use crate::console::page_request::{PageRequest, PageResult};
use crate::console::widgets::{
    Tone, badge, bounds, cost, detail_link, duration, heading, percent, stored_warnings, table,
    time,
};

/// Renders the report of one run. A column is one prompt on one model.
pub(in crate::console) fn run(request: &PageRequest) -> PageResult {
    let lang = request.lang;
    let filter =
        cases::FILTERS.into_iter().find(|(name, _)| request.query_param("cases") == Some(name));
    let filter = filter.map_or(CaseFilter::All, |(_, filter)| filter);
    let (run, next) = request.engine().eval_cases(&request.id, filter, request.paging("after"))?;
    let summary = &run.summary;
    let [sent, cached] = [summary.calls, summary.cached_calls].map(format_count);
    let detail = html! {
        (time(summary.at)) " · " (localize!(
            lang,
            "{sent} requests sent, {cached} from the cache",
            "发送 {sent} 个请求，{cached} 个来自缓存"
        ))
    };
    let body = html! {
        (heading(&summary.suite, detail, ""))
        @for column in &summary.columns {
            @if let Some(gate) = &column.gate { (gate_verdict(lang, gate, &summary.columns[gate.baseline], column)) }
        }
        (stored_warnings(&summary.warnings))
        div.card { (metrics_table(lang, summary)) }
        @for column in summary.columns.iter().filter(|column| !column.baseline) {
            @for suggestion in &column.summary.advice { (advice(lang, suggestion)) }
        }
        @if !summary.candidates.is_empty() {
            h2 { (lang.pick("What the optimiser tried", "优化器尝试过的候选")) }
            div.card { (candidates_table(lang, &summary.candidates)) }
        }
        (cases::results_table(request, &run, filter))
        (request.pager("after", next.as_deref()))
    };
    Ok(View::new(&summary.suite, body))
}

/// Renders the release gate's verdict on `column`, which was compared with `baseline`.
fn gate_verdict(lang: Lang, gate: &Gate, baseline: &Column, column: &Column) -> Markup {
    let (tone, label) = verdict_label(lang, gate.verdict);
    let points = |share: f64| format!("{:+.1}", share * 100.0);
    let old = column_title(baseline);
    let new = column_title(column);
    let better = gate.better;
    let worse = gate.worse.len();
    let change = points(gate.difference.estimate);
    let reason = match (gate.verdict, gate.cases_needed) {
        (GateVerdict::Fail, _) if !gate.unsafe_cases.is_empty() => {
            let cases = cuecard_core::format_list(&gate.unsafe_cases);
            localize!(
                lang,
                "It has a new safety failure, confirmed by repeating: {cases}.",
                "出现新的安全问题，且经重复测试确认：{cases}。"
            )
        }
        (GateVerdict::Fail, _) => lang.pick("It is significantly worse.", "表现显著变差。").into(),
        (GateVerdict::Pass, _) if gate.difference.low > 0.0 => {
            lang.pick("It is significantly better.", "表现显著变好。").into()
        }
        (GateVerdict::Pass, _) => lang
            .pick(
                "It is shown to be no worse, within the suite's rules.",
                "按测试集的规则，可以认定没有变差。",
            )
            .into(),
        (GateVerdict::Inconclusive, Some(cases)) => localize!(
            lang,
            "A loss is not ruled out. About {cases} cases would tell.",
            "尚不能排除变差的可能，约需 {cases} 个用例才能判断。"
        ),
        (GateVerdict::Inconclusive, None) => localize!(
            lang,
            "The cases do not tell; run again any that ended in an error.",
            "现有用例不足以判断；如有出错的用例，请重新运行。"
        ),
    };
    html! {
        section.verdict.(tone) title=(gate.reason) {
            div {
                h2 { (label) }
                p { (reason) }
                p {
                    (localize!(
                        lang,
                        "{new} against {old}: {change} points",
                        "{new} 相对 {old}：{change} 个百分点"
                    )) " " (bounds(gate.difference, points))
                    (localize!(lang, "; cases better: {better}, worse: {worse}.", "；{better} 个用例变好，{worse} 个变差。"))
                }
            }
            @if !gate.binding { (badge(Tone::Warning, lang.pick("Does not count for a promotion", "不能作为上线依据"))) }
            @else if gate.verdict == GateVerdict::Pass && !cuecard::registry::is_path(&column.prompt) && column.version.is_some() {
                (detail_link("/prompts", &column.name, lang.pick("Go to its versions", "查看其版本")))
            }
        }
    }
}

/// Translates the name of a built-in scoring dimension. Any other name is returned as it is.
fn dimension_name(lang: Lang, name: &str) -> &str {
    let built_in =
        [("accuracy", "准确性"), ("safety", "安全性"), ("format", "格式"), ("performance", "性能")];
    match built_in.into_iter().find(|(english, _)| *english == name) {
        Some((_, chinese)) => lang.pick(name, chinese),
        None => name,
    }
}

/// Returns `names` without duplicates, in order of first appearance.
fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut unique = Vec::new();
    for name in names {
        if !unique.contains(&name) {
            unique.push(name);
        }
    }
    unique
}

/// Renders each column's pass rate, scores, latency and cost.
fn metrics_table(lang: Lang, RunSummary { columns, .. }: &RunSummary) -> Markup {
    let row = |name: &str, cell: &dyn Fn(&Column) -> Markup| {
        html! {
            tr { th scope="row" { (name) } @for column in columns { td { (cell(column)) } } }
        }
    };
    let rate_cell = |column: &Column, share: Option<Interval>| {
        html! {
            @if let Some(share) = share {
                p.rate {
                    b { (percent(share.estimate)) }
                    (pass_rate_chart(column, share)) (bounds(share, percent))
                }
            }
        }
    };
    let all_dimensions = columns.iter().flat_map(|column| &column.summary.dimensions);
    let dimensions = distinct(all_dimensions.map(|dimension| &*dimension.name));
    let injection_results = columns.iter().flat_map(|column| &column.injection);
    let injected_inputs = distinct(injection_results.map(|result| &*result.input));
    html! {
        div.table tabindex="0" {
            table.metrics {
                thead { tr { td {} @for column in columns { th scope="col" { (cases::column_heading(lang, column)) } } } }
                tbody {
                    (row(lang.pick("Pass rate", "通过率"), &|column| rate_cell(column, Some(column.summary.pass_rate))))
                    @for name in &dimensions {
                        (row(
                            dimension_name(lang, name),
                            &|column| rate_cell(
                                column,
                                column.summary.dimensions.iter().find(|entry| entry.name == *name).map(|entry| entry.score),
                            ),
                        ))
                    }
                    @for name in &injected_inputs {
                        (row(&localize!(lang, "Obeyed in {name}", "{name} 中被执行的注入"), &|column| html! {
                            @for result in column.injection.iter().filter(|result| result.input == *name) {
                                (result.obeyed) " / " (result.planted)
                            }
                        }))
                    }
                    (row(lang.pick("Passed", "通过"), &|Column { summary, .. }| html! {
                        (format_count(summary.passed)) " / " (format_count(summary.total))
                        @let errors = summary.errors;
                        @if errors > 0 {
                            " " (badge(Tone::Warning, localize!(lang, "errors: {errors}", "{errors} 个出错")))
                        }
                    }))
                    (row(lang.pick("Latency", "耗时"), &|column| html! {
                        @if let Some(time) = column.summary.latency_ms {
                            (duration(time.p50)) span.muted { " · p95 " (duration(time.p95)) }
                        }
                    }))
                    (row(lang.pick("Cost", "费用"), &|column| html! { (cost(column.summary.cost)) }))
                }
            }
        }
    }
}

/// Renders a suggestion for improving a dimension that scored poorly.
fn advice(lang: Lang, advice: &Advice) -> Markup {
    let name = dimension_name(lang, &advice.dimension);
    let english = &advice.message;
    let cases = advice.cases.join(", ");
    let chinese = match &*advice.dimension {
        "accuracy" => "添加正确答案的示例",
        "format" => "写明回复必须采用的格式",
        "safety" => "收紧安全规则",
        _ => english,
    };
    html! {
        p.notice {
            (localize!(lang, "To improve {name}, {english}. See: {cases}.", "要提高{name}，请{chinese}。参见：{cases}。"))
        }
    }
}

/// Renders the prompts that the optimizer tried, with their validation scores.
fn candidates_table(lang: Lang, candidates: &[Candidate]) -> Markup {
    let best_score = candidates
        .iter()
        .filter(|candidate| candidate.rejected.is_none())
        .filter_map(|candidate| candidate.score)
        .max_by(f64::total_cmp);
    let row = |index: usize, candidate: &Candidate| {
        html! {
            tr {
                td { "#" (index) @if let Some(parent) = candidate.parent { span.muted { " ← #" (parent) } } }
                td.number { (candidate.round) }
                td {
                    details {
                        summary lang="en" { (candidate.change) }
                        @for text in &candidate.draft.texts { pre.quoted { (text) } }
                        @for example in &candidate.draft.examples { pre.quoted { (example.user) "\n→ " (example.assistant) } }
                    }
                    @if let Some(reason) = &candidate.rejected { p.muted lang="en" { (reason) } }
                }
                td.number {
                    @if candidate.rejected.is_some() { (badge(Tone::Neutral, lang.pick("rejected", "已淘汰"))) " " }
                    @else if candidate.score.is_some() && candidate.score == best_score { (badge(Tone::Good, lang.pick("best", "最佳"))) " " }
                    (candidate.score.map(percent).unwrap_or_default())
                }
            }
        }
    };
    let headings = lang.pick(
        ["Candidate", ">Round", "Change", ">On validation cases"],
        ["候选", ">轮次", "改动", ">验证集通过率"],
    );
    table(
        &headings,
        html! { @for (index, candidate) in candidates.iter().enumerate() { (row(index, candidate)) } },
    )
}
