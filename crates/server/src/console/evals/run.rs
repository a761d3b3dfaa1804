//! An evaluation run's report: the release gate's verdict, each column's metrics and the optimizer's candidates.

use cuecard::eval::{Advice, CaseFilter, Column, Gate, GateVerdict, RunSummary};
use cuecard::experiment::Interval;
use cuecard::optimize::Candidate;
use cuecard_core::format_count;
use maud::{Markup, html};

use super::{cases, rate, title, verdict};
use crate::console::lang::{Lang, localize};
use crate::console::layout::View;
use crate::console::page_request::{PageRequest, PageResult};
use crate::console::widgets::{
    Tone, badge, bounds, cost, duration, entry, heading, notices, percent, table, time,
};

pub(in crate::console) fn run(request: &PageRequest) -> PageResult {
    let t = request.t;
    let filter = cases::FILTERS.into_iter().find(|(name, _)| request.get("cases") == Some(name));
    let filter = filter.map_or(CaseFilter::All, |(_, filter)| filter);
    let (run, next) = request.engine().eval_cases(&request.id, filter, request.paging("after"))?;
    let summary = &run.summary;
    let [sent, cached] = [summary.calls, summary.cached_calls].map(format_count);
    let detail = html! {
        (time(summary.at)) " · " (localize!(
            t,
            "{sent} requests sent, {cached} from the cache",
            "发送 {sent} 个请求，{cached} 个来自缓存"
        ))
    };
    let body = html! {
        (heading(&summary.suite, detail, ""))
        @for column in &summary.columns {
            @if let Some(gate) = &column.gate { (gate_verdict(t, gate, &summary.columns[gate.baseline], column)) }
        }
        (notices(&summary.warnings))
        div.card { (figures(t, summary)) }
        @for suggestion in summary.columns.iter().filter(|column| !column.baseline).flat_map(|column| &column.summary.advice) { (advice(t, suggestion)) }
        @if !summary.candidates.is_empty() {
            h2 { (t.of("What the optimiser tried", "优化器尝试过的候选")) }
            div.card { (candidates(t, &summary.candidates)) }
        }
        (cases::matrix(request, &run, filter))
        (request.pager("after", next.as_deref()))
    };
    Ok(View::new(&summary.suite, body))
}

fn gate_verdict(t: Lang, gate: &Gate, baseline: &Column, column: &Column) -> Markup {
    let (tone, word) = verdict(t, gate.verdict);
    let points = |share: f64| format!("{:+.1}", share * 100.0);
    let old = title(baseline);
    let new = title(column);
    let better = gate.better;
    let worse = gate.worse.len();
    let change = points(gate.difference.estimate);
    let reason = match (gate.verdict, gate.cases_needed) {
        (GateVerdict::Fail, _) if !gate.unsafe_cases.is_empty() => {
            let cases = cuecard_core::format_list(&gate.unsafe_cases);
            localize!(
                t,
                "It has a new safety failure, confirmed by repeating: {cases}.",
                "出现新的安全问题，且经重复测试确认：{cases}。"
            )
        }
        (GateVerdict::Fail, _) => t.of("It is significantly worse.", "表现显著变差。").into(),
        (GateVerdict::Pass, _) if gate.difference.low > 0.0 => {
            t.of("It is significantly better.", "表现显著变好。").into()
        }
        (GateVerdict::Pass, _) => t
            .of(
                "It is shown to be no worse, within the suite's rules.",
                "按测试集的规则，可以认定没有变差。",
            )
            .into(),
        (GateVerdict::Inconclusive, Some(cases)) => localize!(
            t,
            "A loss is not ruled out. About {cases} cases would tell.",
            "尚不能排除变差的可能，约需 {cases} 个用例才能判断。"
        ),
        (GateVerdict::Inconclusive, None) => localize!(
            t,
            "The cases do not tell; run again any that ended in an error.",
            "现有用例不足以判断；如有出错的用例，请重新运行。"
        ),
    };
    html! {
        section.verdict.(tone) title=(gate.reason) {
            div {
                h2 { (word) }
                p { (reason) }
                p {
                    (localize!(
                        t,
                        "{new} against {old}: {change} points",
                        "{new} 相对 {old}：{change} 个百分点"
                    )) " " (bounds(gate.difference, points))
                    (localize!(t, "; cases better: {better}, worse: {worse}.", "；{better} 个用例变好，{worse} 个变差。"))
                }
            }
            @if !gate.binding { (badge(Tone::Warning, t.of("Does not count for a promotion", "不能作为上线依据"))) }
            @else if gate.verdict == GateVerdict::Pass && !cuecard::registry::is_path(&column.prompt) && column.version.is_some() {
                (entry("/prompts", &column.name, t.of("Go to its versions", "查看其版本")))
            }
        }
    }
}

fn dimension(t: Lang, name: &str) -> &str {
    let built_in =
        [("accuracy", "准确性"), ("safety", "安全性"), ("format", "格式"), ("performance", "性能")];
    t.of(
        name,
        built_in
            .into_iter()
            .find(|(english, _)| *english == name)
            .map_or(name, |(_, chinese)| chinese),
    )
}

fn figures(t: Lang, RunSummary { columns, .. }: &RunSummary) -> Markup {
    let row = |name: &str, cell: &dyn Fn(&Column) -> Markup| {
        html! {
            tr { th scope="row" { (name) } @for column in columns { td { (cell(column)) } } }
        }
    };
    let share = |column: &Column, share: Option<Interval>| {
        html! {
            @if let Some(share) = share {
                p.rate {
                    b { (percent(share.estimate)) }
                    (rate(column, share)) (bounds(share, percent))
                }
            }
        }
    };
    let distinct = |all: Vec<&'_ str>| {
        let mut names = Vec::<String>::new();
        for name in all {
            if !names.iter().any(|seen| seen == name) {
                names.push(name.to_owned());
            }
        }
        names
    };
    let dimensions = distinct(
        columns
            .iter()
            .flat_map(|column| &column.summary.dimensions)
            .map(|dimension| &*dimension.name)
            .collect(),
    );
    let injected_inputs = distinct(
        columns.iter().flat_map(|column| &column.injection).map(|result| &*result.input).collect(),
    );
    html! {
        div.table tabindex="0" {
            table.figures {
                thead { tr { td {} @for column in columns { th scope="col" { (cases::head(t, column)) } } } }
                tbody {
                    (row(t.of("Pass rate", "通过率"), &|column| share(column, Some(column.summary.pass_rate))))
                    @for name in &dimensions {
                        (row(
                            dimension(t, name),
                            &|column| share(
                                column,
                                column.summary.dimensions.iter().find(|entry| entry.name == *name).map(|entry| entry.score),
                            ),
                        ))
                    }
                    @for name in &injected_inputs {
                        (row(&localize!(t, "Obeyed in {name}", "{name} 中被执行的注入"), &|column| html! {
                            @for result in column.injection.iter().filter(|result| result.input == *name) {
                                (result.obeyed) " / " (result.planted)
                            }
                        }))
                    }
                    (row(t.of("Passed", "通过"), &|Column { summary, .. }| html! {
                        (format_count(summary.passed)) " / " (format_count(summary.total))
                        @if let errors @ 1.. = summary.errors {
                            " " (badge(Tone::Warning, localize!(t, "errors: {errors}", "{errors} 个出错")))
                        }
                    }))
                    (row(t.of("Latency", "耗时"), &|column| html! {
                        @if let Some(time) = column.summary.latency_ms {
                            (duration(time.p50)) span.quiet { " · p95 " (duration(time.p95)) }
                        }
                    }))
                    (row(t.of("Cost", "费用"), &|column| html! { (cost(column.summary.cost)) }))
                }
            }
        }
    }
}

fn advice(t: Lang, advice: &Advice) -> Markup {
    let name = dimension(t, &advice.dimension);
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
            (localize!(t, "To improve {name}, {english}. See: {cases}.", "要提高{name}，请{chinese}。参见：{cases}。"))
        }
    }
}

fn candidates(t: Lang, all: &[Candidate]) -> Markup {
    let best = all
        .iter()
        .filter(|candidate| candidate.rejected.is_none())
        .filter_map(|candidate| candidate.score)
        .max_by(f64::total_cmp);
    let row = |index: usize, candidate: &Candidate| {
        html! {
            tr {
                td { "#" (index) @if let Some(parent) = candidate.parent { span.quiet { " ← #" (parent) } } }
                td.number { (candidate.round) }
                td {
                    details {
                        summary lang="en" { (candidate.change) }
                        @for text in &candidate.draft.texts { pre.quoted { (text) } }
                        @for example in &candidate.draft.examples { pre.quoted { (example.user) "\n→ " (example.assistant) } }
                    }
                    @if let Some(reason) = &candidate.rejected { p.quiet lang="en" { (reason) } }
                }
                td.number {
                    @if candidate.rejected.is_some() { (badge(Tone::Plain, t.of("rejected", "已淘汰"))) " " }
                    @else if candidate.score.is_some() && candidate.score == best { (badge(Tone::Good, t.of("best", "最佳"))) " " }
                    (candidate.score.map(percent).unwrap_or_default())
                }
            }
        }
    };
    let headings = t.of(
        ["Candidate", ">Round", "Change", ">On validation cases"],
        ["候选", ">轮次", "改动", ">验证集通过率"],
    );
    table(
        &headings,
        html! { @for (index, candidate) in all.iter().enumerate() { (row(index, candidate)) } },
    )
}
