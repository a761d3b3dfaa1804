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
    Tone, badge, cost, definition_list, detail_link, duration, empty_state, heading,
    stored_warnings, table, time, url_with_query,
};
use crate::error::ApiError;

/// Returns the `name@version` reference of the published prompt that `call` used.
pub(super) fn published_reference(engine: &Engine, call: &CallSummary) -> Result<String, ApiError> {
    if let Some(version) = &call.version {
        let reference = format!("{}@{version}", call.name);
        if engine.show(&reference).is_ok_and(|stored| stored.version.checksum == call.checksum) {
            return Ok(reference);
        }
    }
    Err(Diagnostic::error(Code::UnknownVersion, "the prompt of that call is not published").into())
}

fn prompt_reference(call: &CallSummary) -> Markup {
    html! { (call.name) @if let Some(version) = &call.version { "@" (version) } }
}

fn feedback_badges(feedback: &[FeedbackRecord]) -> Markup {
    html! { @for record in feedback { (badge(Tone::Accent, html! { (record.metric) " " (record.value) })) " " } }
}

/// Renders the list of recorded calls, optionally filtered by prompt name or by unit (user or account ID).
pub(super) fn list(request: &PageRequest) -> PageResult {
    let lang = request.lang;
    let engine = request.engine();
    let name = request.query_param("prompt");
    let unit = request.query_param("unit");
    let Paging { after: before, limit } = request.paging("after");
    let Page { items: calls, next, .. } =
        engine.calls_page(CallFilter { name, unit, before, limit, ..CallFilter::default() })?;
    let row = |call: &CallSummary| {
        Ok::<_, ApiError>(html! {
            tr {
                td { (detail_link("/calls", &call.id, time(call.at))) }
                td { (prompt_reference(call)) @if let Some(code) = &call.error { " " (badge(Tone::Bad, code)) } }
                td.muted { (call.model.as_deref().unwrap_or_default()) }
                td { (call.attribution.unit.as_deref().unwrap_or_default()) }
                td.number { (format_count(call.usage.prompt_tokens)) " + " (format_count(call.usage.completion_tokens)) }
                td.number { (cost(call.cost)) }
                td.number { (duration(call.latency_ms)) }
                td { (feedback_badges(&engine.feedback_on(FeedbackTarget::Call(&call.id))?)) }
            }
        })
    };
    let filter = html! {
        form.search role="search" {
            @for (field, value, hint) in [
                ("prompt", name, lang.pick("Prompt", "提示词")),
                ("unit", unit, lang.pick("Unit", "用户单元")),
            ] {
                input type="search" name=(field) value=[value] placeholder=(hint) aria-label=(hint);
            }
            button { (lang.pick("Filter", "筛选")) }
        }
    };
    let headings = lang.pick(
        ["When", "Prompt", "Model", "Unit", ">Tokens", ">Cost", ">Latency", "Feedback"],
        ["时间", "提示词", "模型", "用户单元", ">词元", ">费用", ">耗时", "反馈"],
    );
    let title = lang.pick("Calls", "调用");
    let body = html! {
        (heading(
            title,
            lang.pick("What was sent, what it cost, and how it was received.", "发送了什么、花费多少、反馈如何。"),
            filter,
        ))
        @if !calls.is_empty() {
            div.card { (table(&headings, html! { @for call in &calls { (row(call)?) } })) }
        } @else if name.or(unit).is_some() {
            (empty_state(
                lang.pick("No call matches", "没有匹配的调用"),
                lang.pick("A prompt's name and a unit must match in full.", "提示词名称和用户单元需完全一致。"),
                html! { a.button href="/calls" { (lang.pick("Show all", "显示全部")) } },
            ))
        } @else {
            (empty_state(
                lang.pick("No call yet", "还没有调用"),
                lang.pick(
                    "Run a prompt in the playground, or point an OpenAI client at this server's /v1.",
                    "在调试台运行提示词，或将 OpenAI 客户端指向本服务器的 /v1。",
                ),
                html! {
                    a.button.primary href="/" { (lang.pick("Open the playground", "打开调试台")) }
                    code.command { "cuecard run NAME --set question=…" }
                },
            ))
        }
        (request.pager("after", next.as_deref()))
    };
    Ok(View::new(title, body))
}

/// Renders the page of one call.
pub(super) fn details(request: &PageRequest) -> PageResult {
    let lang = request.lang;
    let call = request.engine().call(&request.id)?;
    let summary = &call.summary;
    let query = [("call", &*request.id)];
    let actions = html! {
        @if call.as_case().is_some() {
            a.button href=(url_with_query("/new/eval", &query)) { (lang.pick("Make an eval case", "转为评测用例")) }
        }
        @if published_reference(request.engine(), summary).is_ok() {
            a.button.primary href=(url_with_query("/", &query)) { (lang.pick("Open in the playground", "在调试台打开")) }
        }
    };
    let detail = html! {
        (time(summary.at))
        @if let (Some(id), Some(arm)) = (&summary.attribution.experiment, &summary.attribution.arm) {
            " · " (detail_link("/experiments", id, localize!(lang, "arm {arm} of the experiment {id}", "实验 {id} 的 {arm} 组")))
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
            (definition_list(&[
                (lang.pick("Model", "模型"), or_dash(&summary.model)),
                (lang.pick("Unit", "用户单元"), or_dash(&summary.attribution.unit)),
                (lang.pick("Tokens in", "输入词元"), format_count(summary.usage.prompt_tokens)),
                (lang.pick("Tokens out", "输出词元"), format_count(summary.usage.completion_tokens)),
                (lang.pick("Cost", "费用"), cost(summary.cost)),
                (lang.pick("Latency", "耗时"), duration(summary.latency_ms)),
            ]))
            div.more {
                span.muted.mono { (summary.id) }
                @if !call.feedback.is_empty() {
                    span { span.muted { (lang.pick("Feedback", "反馈")) } " " (feedback_badges(&call.feedback)) }
                }
            }
        }
        (recorded_text(lang, &call))
        @for (index, stored) in call.manifest.iter().chain(&call.earlier_manifests).enumerate() {
            @let manifest: Manifest = operations::deserialize(stored.clone())?;
            h2 {
                @if index == 0 { (lang.pick("Manifest", "清单")) } @else {
                    (localize!(lang, "Earlier request {index}", "此前的第 {index} 个请求"))
                }
            }
            div.card {
                div.pad { (manifest::window_usage(lang, &manifest)) (stored_warnings(&manifest.warnings)) }
                (manifest::context_items(lang, &manifest, &|_| None))
                (manifest::findings(lang, &manifest.findings))
            }
        }
    };
    Ok(View::new(lang.pick("Call", "调用"), body))
}

/// Renders a call's masked inputs, messages and response, or explains how to record them.
fn recorded_text(lang: Lang, call: &CallRecord) -> Markup {
    let Some(text) = &call.text else {
        let instructions = lang.pick(
            "Its text is not kept. To record that, masked, put this in cuecard.yaml: ",
            "未保存文本。如需记录（会遮蔽敏感信息），请在 cuecard.yaml 中加入：",
        );
        return html! { p.notice { (instructions) code { "calls: {text: true}" } } };
    };
    let render_message = |message: &Value| {
        html! {
            article.message {
                h3 { (message["role"].as_str().unwrap_or_default()) }
                div.message-text {
                    @for part in message_texts(message) { div { (part) } }
                    @for tool_call in message["tool_calls"].as_array().into_iter().flatten() { div.call { (tool_call["function"]) } }
                }
            }
        }
    };
    let messages = text["messages"].as_array().map_or(&[][..], Vec::as_slice);
    let count = messages.len();
    html! {
        h2 { (lang.pick("Text, masked", "文本（已遮蔽）")) }
        div.card {
            details.collapsible { summary { (lang.pick("Inputs", "输入")) } pre.pad { (format!("{:#}", text["inputs"])) } }
            details.collapsible open[count <= 2] {
                summary { (localize!(lang, "The request's {count} messages", "请求中的 {count} 条消息")) }
                @for message in messages { (render_message(message)) }
            }
            @if text["reply"].is_object() { (render_message(&text["reply"])) }
            @if let Some(error) = text["error"].as_str() { pre.pad { (error) } }
        }
    }
}

/// Iterates over the text of a stored `message`, whose content is a string or a list of parts.
fn message_texts(message: &Value) -> impl Iterator<Item = &str> {
    let parts = message["content"].as_array().into_iter().flatten().map(|part| &part["text"]);
    parts.chain([&message["content"]]).filter_map(Value::as_str)
}
