//! Recorded calls: the list, and one with its manifest, its text and its feedback.

use cuecard::calls::{About, CallFilter, CallRecord, CallSummary, FeedbackRecord};
use cuecard::front::format_count;
use cuecard::store::Page;
use cuecard::{Code, Diagnostic, Engine, operations};
use maud::{Markup, html};
use serde_json::Value;

use super::lang::{Lang, say};
use super::layout::View;
use super::manifest::{self, Manifest};
use super::visit::{Shown, Visit, by_id};
use super::widgets::{
    Tone, badge, cost, duration, empty, entry, facts, heading, link, notices, table, time,
};
use crate::chat::texts;
use crate::refusal::ApiError;

/// The REF of the published version that `call` was made with.
pub(super) fn version_of(engine: &Engine, call: &CallSummary) -> Result<String, ApiError> {
    let reference = call.version.as_ref().map(|version| format!("{}@{version}", call.name));
    let is_same = |reference: &String| {
        engine.show(reference).is_ok_and(|shown| shown.version.checksum == call.checksum)
    };
    reference.filter(is_same).ok_or_else(|| {
        Diagnostic::error(Code::UnknownVersion, "the prompt of that call is not published").into()
    })
}

fn pinned(call: &CallSummary) -> Markup {
    html! { (call.name) @if let Some(version) = &call.version { "@" (version) } }
}

fn ratings(all: &[FeedbackRecord]) -> Markup {
    html! { @for one in all { (badge(Tone::Accent, html! { (one.metric) " " (one.value) })) " " } }
}

pub(super) fn list(visit: &Visit) -> Shown {
    let (t, engine, [name, unit, before]) =
        (visit.t, visit.engine(), ["prompt", "unit", "after"].map(|field| visit.get(field)));
    let Page { items: calls, next, .. } =
        by_id(|limit| engine.calls(CallFilter { name, unit, before, limit }), |call| &call.id)?;
    let row = |one: &CallSummary| {
        Ok::<_, ApiError>(html! {
            tr {
                td { (entry("/calls", &one.id, time(one.at))) }
                td { (pinned(one)) @if let Some(code) = &one.error { " " (badge(Tone::Bad, code)) } }
                td.quiet { (one.model.as_deref().unwrap_or_default()) }
                td { (one.attribution.unit.as_deref().unwrap_or_default()) }
                td.number { (format_count(one.usage.prompt_tokens)) " + " (format_count(one.usage.completion_tokens)) }
                td.number { (cost(one.cost)) }
                td.number { (duration(one.latency_ms)) }
                td { (ratings(&engine.feedback_on(About::Call(&one.id))?)) }
            }
        })
    };
    let filter = html! {
        form.search role="search" {
            @for (field, value, hint) in [
                ("prompt", name, t.of("Prompt", "提示词")),
                ("unit", unit, t.of("Unit", "用户单元")),
            ] {
                input type="search" name=(field) value=[value] placeholder=(hint) aria-label=(hint);
            }
            button { (t.of("Filter", "筛选")) }
        }
    };
    let headings = t.of(
        ["When", "Prompt", "Model", "Unit", ">Tokens", ">Cost", ">Latency", "Feedback"],
        ["时间", "提示词", "模型", "用户单元", ">词元", ">费用", ">耗时", "反馈"],
    );
    let title = t.of("Calls", "调用");
    let body = html! {
        (heading(
            title,
            t.of("What was sent, what it cost, and how it was received.", "发送了什么、花费多少、反馈如何。"),
            filter,
        ))
        @if !calls.is_empty() {
            div.card { (table(&headings, html! { @for one in &calls { (row(one)?) } })) }
        } @else if name.or(unit).is_some() {
            (empty(
                t.of("No call matches", "没有匹配的调用"),
                t.of("A prompt's name and a unit must match in full.", "提示词名称和用户单元需完全一致。"),
                html! { a.button href="/calls" { (t.of("Show all", "显示全部")) } },
            ))
        } @else {
            (empty(
                t.of("No call yet", "还没有调用"),
                t.of(
                    "Run a prompt in the playground, or point an OpenAI client at this server's /v1.",
                    "在调试台运行提示词，或将 OpenAI 客户端指向本服务器的 /v1。",
                ),
                html! {
                    a.button.primary href="/" { (t.of("Open the playground", "打开调试台")) }
                    code.command { "cuecard run NAME --set question=…" }
                },
            ))
        }
        (visit.pager("after", next.as_deref()))
    };
    Ok(View::new(title, body))
}

pub(super) fn one(visit: &Visit) -> Shown {
    let (t, call) = (visit.t, visit.engine().call(&visit.id)?);
    let (own, from) = (&call.summary, [("call", &*visit.id)]);
    let actions = html! {
        @if call.as_case().is_some() {
            a.button href=(link("/new/eval", &from)) { (t.of("Make an eval case", "转为评测用例")) }
        }
        @if version_of(visit.engine(), own).is_ok() {
            a.button.primary href=(link("/", &from)) { (t.of("Open in the playground", "在调试台打开")) }
        }
    };
    let detail = html! {
        (time(own.at))
        @if let (Some(id), Some(arm)) = (&own.attribution.experiment, &own.attribution.arm) {
            " · " (entry("/experiments", id, say!(t, "arm {arm} of the experiment {id}", "实验 {id} 的 {arm} 组")))
        }
    };
    let known = |text: &Option<String>| text.clone().unwrap_or_else(|| "–".into());
    let body = html! {
        (heading(
            html! { (pinned(own)) @if let Some(code) = &own.error { " " (badge(Tone::Bad, code)) } },
            detail,
            actions,
        ))
        @if let Some(reason) = &own.reason { p.notice lang="en" { (reason) } }
        div.card.pad {
            (facts(&[
                (t.of("Model", "模型"), known(&own.model)),
                (t.of("Unit", "用户单元"), known(&own.attribution.unit)),
                (t.of("Tokens in", "输入词元"), format_count(own.usage.prompt_tokens)),
                (t.of("Tokens out", "输出词元"), format_count(own.usage.completion_tokens)),
                (t.of("Cost", "费用"), cost(own.cost)),
                (t.of("Latency", "耗时"), duration(own.latency_ms)),
            ]))
            div.more {
                span.quiet.mono { (own.id) }
                @if !call.feedback.is_empty() {
                    span { span.quiet { (t.of("Feedback", "反馈")) } " " (ratings(&call.feedback)) }
                }
            }
        }
        (text(t, &call))
        @for (index, written) in call.manifest.iter().chain(&call.earlier_manifests).enumerate() {
            @let manifest: Manifest = operations::read(written.clone())?;
            h2 {
                @if index == 0 { (t.of("Manifest", "清单")) } @else {
                    (say!(t, "Earlier request {index}", "此前的第 {index} 个请求"))
                }
            }
            div.card {
                div.pad { (manifest::window(t, &manifest)) (notices(&manifest.warnings)) }
                (manifest::pieces(t, &manifest, &|_| None))
                (manifest::findings(t, &manifest.findings))
            }
        }
    };
    Ok(View::new(t.of("Call", "调用"), body))
}

fn text(t: Lang, call: &CallRecord) -> Markup {
    let Some(text) = &call.text else {
        let how = t.of(
            "Its text is not kept. To record that, masked, put this in cuecard.yaml: ",
            "未保存文本。如需记录（会遮蔽敏感信息），请在 cuecard.yaml 中加入：",
        );
        return html! { p.notice { (how) code { "calls: {text: true}" } } };
    };
    let message = |one: &Value| {
        html! {
            article.message {
                h3 { (one["role"].as_str().unwrap_or_default()) }
                div.said {
                    @for part in texts(one) { div { (part) } }
                    @for used in one["tool_calls"].as_array().into_iter().flatten() { div.call { (used["function"]) } }
                }
            }
        }
    };
    let messages = text["messages"].as_array().map_or(&[][..], Vec::as_slice);
    let count = messages.len();
    html! {
        h2 { (t.of("Text, masked", "文本（已遮蔽）")) }
        div.card {
            details.fold { summary { (t.of("Inputs", "输入")) } pre.pad { (format!("{:#}", text["inputs"])) } }
            details.fold open[count <= 2] {
                summary { (say!(t, "The request's {count} messages", "请求中的 {count} 条消息")) }
                @for one in messages { (message(one)) }
            }
            @if text["reply"].is_object() { (message(&text["reply"])) }
            @if let Some(error) = text["error"].as_str() { pre.pad { (error) } }
        }
    }
}
