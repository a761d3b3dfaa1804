//! The list of recorded calls, and the page that shows a call's manifest, text and feedback.

use cuecard::calls::{CallFilter, CallRecord, CallSummary, FeedbackRecord, FeedbackTarget};
use cuecard::store::{Page, Paging};
use cuecard::{Code, Diagnostic, Engine};
use cuecard_api::operations;
use cuecard_core::format_count;
use maud::{Markup, html};
use serde_json::Value;

use super::lang::{Lang, localize};
use super::layout::View;
use super::manifest::{self, Manifest};
use super::page_request::{PageRequest, PageResult};
use super::widgets::{
    Tone, badge, cost, duration, empty, entry, facts, heading, link, notices, table, time,
};
use crate::error::ApiError;

/// Returns the `name@version` reference of the published prompt that `call` used.
pub(super) fn version_of(engine: &Engine, call: &CallSummary) -> Result<String, ApiError> {
    let reference = call.version.as_ref().map(|version| format!("{}@{version}", call.name));
    let is_same = |reference: &String| {
        engine.show(reference).is_ok_and(|shown| shown.version.checksum == call.checksum)
    };
    reference.filter(is_same).ok_or_else(|| {
        Diagnostic::error(Code::UnknownVersion, "the prompt of that call is not published").into()
    })
}

fn prompt_reference(call: &CallSummary) -> Markup {
    html! { (call.name) @if let Some(version) = &call.version { "@" (version) } }
}

fn ratings(feedback: &[FeedbackRecord]) -> Markup {
    html! { @for record in feedback { (badge(Tone::Accent, html! { (record.metric) " " (record.value) })) " " } }
}

pub(super) fn list(request: &PageRequest) -> PageResult {
    let t = request.t;
    let engine = request.engine();
    let name = request.get("prompt");
    let unit = request.get("unit");
    let Paging { after: before, limit } = request.paging("after");
    let Page { items: calls, next, .. } =
        engine.calls_page(CallFilter { name, unit, before, limit })?;
    let row = |call: &CallSummary| {
        Ok::<_, ApiError>(html! {
            tr {
                td { (entry("/calls", &call.id, time(call.at))) }
                td { (prompt_reference(call)) @if let Some(code) = &call.error { " " (badge(Tone::Bad, code)) } }
                td.quiet { (call.model.as_deref().unwrap_or_default()) }
                td { (call.attribution.unit.as_deref().unwrap_or_default()) }
                td.number { (format_count(call.usage.prompt_tokens)) " + " (format_count(call.usage.completion_tokens)) }
                td.number { (cost(call.cost)) }
                td.number { (duration(call.latency_ms)) }
                td { (ratings(&engine.feedback_on(FeedbackTarget::Call(&call.id))?)) }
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
            div.card { (table(&headings, html! { @for call in &calls { (row(call)?) } })) }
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
        (request.pager("after", next.as_deref()))
    };
    Ok(View::new(title, body))
}

pub(super) fn details(request: &PageRequest) -> PageResult {
    let t = request.t;
    let call = request.engine().call(&request.id)?;
    let summary = &call.summary;
    let query = [("call", &*request.id)];
    let actions = html! {
        @if call.as_case().is_some() {
            a.button href=(link("/new/eval", &query)) { (t.of("Make an eval case", "转为评测用例")) }
        }
        @if version_of(request.engine(), summary).is_ok() {
            a.button.primary href=(link("/", &query)) { (t.of("Open in the playground", "在调试台打开")) }
        }
    };
    let detail = html! {
        (time(summary.at))
        @if let (Some(id), Some(arm)) = (&summary.attribution.experiment, &summary.attribution.arm) {
            " · " (entry("/experiments", id, localize!(t, "arm {arm} of the experiment {id}", "实验 {id} 的 {arm} 组")))
        }
    };
    let or_dash = |text: &Option<String>| text.clone().unwrap_or_else(|| "–".into());
    let body = html! {
        (heading(
            html! { (prompt_reference(summary)) @if let Some(code) = &summary.error { " " (badge(Tone::Bad, code)) } },
            detail,
            actions,
        ))
        @if let Some(reason) = &summary.reason { p.notice lang="en" { (reason) } }
        div.card.pad {
            (facts(&[
                (t.of("Model", "模型"), or_dash(&summary.model)),
                (t.of("Unit", "用户单元"), or_dash(&summary.attribution.unit)),
                (t.of("Tokens in", "输入词元"), format_count(summary.usage.prompt_tokens)),
                (t.of("Tokens out", "输出词元"), format_count(summary.usage.completion_tokens)),
                (t.of("Cost", "费用"), cost(summary.cost)),
                (t.of("Latency", "耗时"), duration(summary.latency_ms)),
            ]))
            div.more {
                span.quiet.mono { (summary.id) }
                @if !call.feedback.is_empty() {
                    span { span.quiet { (t.of("Feedback", "反馈")) } " " (ratings(&call.feedback)) }
                }
            }
        }
        (text(t, &call))
        @for (index, stored) in call.manifest.iter().chain(&call.earlier_manifests).enumerate() {
            @let manifest: Manifest = operations::deserialize(stored.clone())?;
            h2 {
                @if index == 0 { (t.of("Manifest", "清单")) } @else {
                    (localize!(t, "Earlier request {index}", "此前的第 {index} 个请求"))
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
        let instructions = t.of(
            "Its text is not kept. To record that, masked, put this in cuecard.yaml: ",
            "未保存文本。如需记录（会遮蔽敏感信息），请在 cuecard.yaml 中加入：",
        );
        return html! { p.notice { (instructions) code { "calls: {text: true}" } } };
    };
    let render_message = |message: &Value| {
        html! {
            article.message {
                h3 { (message["role"].as_str().unwrap_or_default()) }
                div.said {
                    @for part in texts(message) { div { (part) } }
                    @for tool_call in message["tool_calls"].as_array().into_iter().flatten() { div.call { (tool_call["function"]) } }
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
                summary { (localize!(t, "The request's {count} messages", "请求中的 {count} 条消息")) }
                @for message in messages { (render_message(message)) }
            }
            @if text["reply"].is_object() { (render_message(&text["reply"])) }
            @if let Some(error) = text["error"].as_str() { pre.pad { (error) } }
        }
    }
}

/// Iterates over the text of a stored `message`, whose content is a string or a list of parts.
fn texts(message: &Value) -> impl Iterator<Item = &str> {
    let parts = message["content"].as_array().into_iter().flatten().map(|part| &part["text"]);
    parts.chain([&message["content"]]).filter_map(Value::as_str)
}
