//! The prompt registry pages: the list of prompts, and a prompt's versions, labels and audit log.

use std::collections::BTreeMap;

use cuecard::registry::{Event, EventAction, PRODUCTION, PromptSummary, Version, VersionStatus};
use cuecard_core::format_count;
use maud::{Markup, html};

use super::forms::{Dialog, field, override_field, reason_field, render_dialog};
use super::lang::{Lang, localize};
use super::layout::View;
use super::page_request::{PageRequest, PageResult};
use super::widgets::{
    Tone, badge, detail_link, empty_state, heading, table, time, url_encode, url_with_query,
};

/// Renders a label such as `production`, optionally with the version that it points at.
fn label_badge(name: &str, version: Option<&str>) -> Markup {
    let tone = if name == PRODUCTION { Tone::Good } else { Tone::Accent };
    badge(tone, html! { (name) @if let Some(version) = version { " → " (version) } })
}

/// Renders the list of published prompts.
pub(super) fn list(request: &PageRequest) -> PageResult {
    let lang = request.lang;
    let search_text = request.query_param("search");
    let page =
        request.engine().find_prompts(search_text.unwrap_or_default(), request.paging("after"))?;
    let row = |prompt: &PromptSummary| {
        html! {
            tr {
                td {
                    b { (detail_link("/prompts", &prompt.name, &prompt.name)) }
                    @for tag in &prompt.tags { " " (badge(Tone::Neutral, tag)) }
                    @if let Some(description) = &prompt.description { p.muted { (description) } }
                }
                td { @for (name, version) in &prompt.labels { (label_badge(name, Some(version))) " " } }
                td { (prompt.newest) }
                td.number { (format_count(prompt.versions as usize)) }
                td.muted { (time(prompt.published_at)) }
            }
        }
    };
    let title = lang.pick("Prompts", "提示词");
    let hint = lang.pick("Name, description or tag", "名称、描述或标签");
    let search = html! {
        form.search role="search" {
            input type="search" name="search" value=[search_text] placeholder=(hint) aria-label=(hint);
            button { (lang.pick("Search", "搜索")) }
        }
    };
    let body = html! {
        (heading(
            title,
            lang.pick("What is published, and which version each label serves.", "已发布的提示词，以及各标签指向的版本。"),
            search,
        ))
        @if !page.items.is_empty() {
            div.card {
                (table(
                    &lang.pick(
                        ["Prompt", "Labels", "Newest", ">Versions", "Published"],
                        ["提示词", "标签", "最新版本", ">版本数", "发布时间"],
                    ),
                    html! { @for prompt in &page.items { (row(prompt)) } },
                ))
            }
        } @else if search_text.is_some() {
            (empty_state(
                lang.pick("No prompt matches", "没有匹配的提示词"),
                lang.pick("Try fewer words.", "试试更少的关键词。"),
                html! { a.button href="/prompts" { (lang.pick("Show all", "显示全部")) } },
            ))
        } @else {
            (empty_state(
                lang.pick("Nothing is published yet", "还没有发布任何提示词"),
                lang.pick(
                    "Write a prompt in the playground and publish it there, or publish a file.",
                    "在调试台编写并发布，或用命令发布文件。",
                ),
                html! {
                    a.button.primary href="/" { (lang.pick("Open the playground", "打开调试台")) }
                    code.command { "cuecard publish prompt.yaml --label production" }
                },
            ))
        }
        (super::widgets::diagnostics(&page.warnings))
        (request.pager("after", page.next.as_deref()))
    };
    Ok(View::new(title, body))
}

/// Renders one prompt's labels, versions and audit log.
pub(super) fn details(request: &PageRequest) -> PageResult {
    let lang = request.lang;
    let engine = request.engine();
    let name = &request.id;
    let versions = engine.versions_page(name, request.paging("after"))?;
    let log = engine.log_page(Some(name), request.paging("before"))?;
    let labels = engine.labels(name)?;
    let actions = html! {
        a.button href=(url_with_query("/calls", &[("prompt", name)])) { (lang.pick("Calls", "调用")) }
        a.button href=(url_with_query("/new/experiment", &[("prompt", name)])) { (lang.pick("Start an experiment", "新建实验")) }
    };
    let description =
        versions.items.first().and_then(|newest| newest.provenance.metadata.description.as_deref());
    let headings = lang.pick(
        ["Version", "Status", "Why", "Published", ">"],
        ["版本", "状态", "说明", "发布", ">"],
    );
    let body = html! {
        (heading(name, description.unwrap_or_default(), actions))
        div.labels {
            @for (label_name, version) in &labels {
                div.card {
                    (label_badge(label_name, None)) strong { (version) }
                    @if let Some(earlier) = engine.rollback_target(name, label_name)? {
                        button data-open="rollback" data-label=(label_name) {
                            (localize!(lang, "Roll back to {earlier}…", "回滚到 {earlier}…"))
                        }
                    }
                }
            }
            @if labels.is_empty() {
                p.notice {
                    (lang.pick(
                        "No label points at it yet. Promote a version to serve it.",
                        "还没有标签指向它。上线一个版本即可对外提供。",
                    ))
                }
            }
        }
        h2 { (lang.pick("Versions", "版本")) }
        div.card {
            (table(&headings, html! {
                @for (index, version) in versions.items.iter().enumerate() {
                    @let production = labels.get(PRODUCTION).filter(|live| **live != version.version);
                    @let previous = versions.items.get(index + 1).map(|older| &older.version);
                    (version_row(lang, version, production.or(previous)))
                }
            }))
        }
        (super::widgets::diagnostics(&versions.warnings))
        (request.pager("after", versions.next.as_deref()))
        h2 { (lang.pick("Log", "日志")) }
        div.card {
            (table(
                &lang.pick(["What", "Why", "Who", "When"], ["操作", "原因", "操作人", "时间"]),
                html! { @for event in &log.items { (event_row(lang, event)) } },
            ))
        }
        (super::widgets::diagnostics(&log.warnings))
        (request.pager("before", log.next.as_deref()))
        (dialogs(lang, name, &labels))
    };
    Ok(View::new(name, body))
}

/// Renders a version's row, with a link to its diff against the version `diff_base`.
fn version_row(lang: Lang, version: &Version, diff_base: Option<&String>) -> Markup {
    let reference = format!("{}@{}", version.name, version.version);
    let provenance = &version.provenance;
    let status = match version.status {
        VersionStatus::Draft => lang.pick("draft", "草稿"),
        VersionStatus::Active => lang.pick("active", "在线"),
        VersionStatus::Deprecated => lang.pick("deprecated", "已弃用"),
        VersionStatus::Archived => lang.pick("archived", "已归档"),
    };
    html! {
        tr data-version=(version.version) {
            td { b { (version.version) } p.muted.mono { (version.checksum) } }
            td {
                @for name in &version.labels { (label_badge(name, None)) " " }
                @if version.status != VersionStatus::Active { (badge(Tone::Neutral, status)) }
            }
            td { (provenance.message.as_deref().unwrap_or_default()) }
            td { (provenance.author) p.muted { (time(provenance.published_at)) } }
            td.links {
                a href=(url_with_query("/", &[("prompt", &reference)])) { (lang.pick("Open", "打开")) }
                @if let Some(diff_base) = diff_base {
                    a href=(url_with_query(
                        "/diff",
                        &[("old", &format!("{}@{diff_base}", version.name)), ("new", &reference)],
                    )) { (lang.pick("Diff", "对比")) }
                }
                @if version.status != VersionStatus::Archived {
                    a href=(url_with_query("/new/eval", &[("prompt", &reference)])) { (lang.pick("Evaluate", "评测")) }
                    button data-open="promote" data-version=(version.version) { (lang.pick("Promote…", "上线…")) }
                }
            }
        }
    }
}

/// Renders one entry of the audit log.
fn event_row(lang: Lang, event: &Event) -> Markup {
    let version = event.version.as_deref().unwrap_or("–");
    let label = event.label.as_deref().unwrap_or("–");
    let previous = event.previous.as_deref().unwrap_or("–");
    let id = event.experiment.as_deref().unwrap_or("–");
    let description = match event.action {
        EventAction::Publish => localize!(lang, "Published {version}", "发布 {version}"),
        EventAction::Promote if event.previous.is_none() => {
            localize!(lang, "Pointed {label} at {version}", "将 {label} 指向 {version}")
        }
        EventAction::Promote => localize!(
            lang,
            "Moved {label} from {previous} to {version}",
            "将 {label} 从 {previous} 移到 {version}"
        ),
        EventAction::Rollback => localize!(
            lang,
            "Rolled {label} back from {previous} to {version}",
            "将 {label} 从 {previous} 回滚到 {version}"
        ),
        EventAction::Unlabel => {
            localize!(lang, "Removed {label} from {previous}", "移除 {previous} 的标签 {label}")
        }
        EventAction::Deprecate => localize!(lang, "Deprecated {version}", "弃用 {version}"),
        EventAction::Archive => localize!(lang, "Archived {version}", "归档 {version}"),
        EventAction::Start => localize!(lang, "Started the experiment {id}", "启动实验 {id}"),
        EventAction::Stop => localize!(lang, "Stopped the experiment {id}", "停止实验 {id}"),
    };
    html! {
        tr {
            td {
                @if event.experiment.is_some() { (detail_link("/experiments", id, description)) } @else { (description) }
                @if let Some(eval) = &event.eval {
                    " " (detail_link("/evals", eval, badge(Tone::Good, lang.pick("passed the gate", "已通过门禁"))))
                }
            }
            td {
                (event.message.as_deref().unwrap_or_default())
                @if let Some(why) = &event.override_reason {
                    p { (badge(Tone::Warning, lang.pick("gate overridden", "跳过门禁"))) " " (why) }
                }
            }
            td { (event.author) }
            td.muted { (time(event.at)) }
        }
    }
}

/// Renders the dialogs that promote a version and roll back a label. `labels` maps each label to its version.
fn dialogs(lang: Lang, name: &str, labels: &BTreeMap<String, String>) -> Markup {
    let route = format!("/v1/prompts/{}/labels/{{label}}", url_encode(name));
    // A script sets this to the chosen label's version, so that a stale page cannot move the label.
    let expected = html! { input type="hidden" name="expect" data-labels=(serde_json::json!(labels).to_string()); };
    let promote_fields = html! {
        div.row {
            (field(lang.pick("Version", "版本"), html! { input name="version" readonly; }))
            (field(
                lang.pick("Label", "标签"),
                html! { input name="label" value=(PRODUCTION) required autofocus autocomplete="off"; },
            ))
        }
        (expected)
        (reason_field(lang))
        (override_field(lang))
    };
    let rollback_fields = html! {
        p.muted {
            (lang.pick(
                "The label goes back to the version that it had before. No gate stands in the way.",
                "标签将回到之前指向的版本，无需通过门禁。",
            ))
        }
        (field(lang.pick("Label", "标签"), html! { input name="label" readonly; }))
        (expected)
        (reason_field(lang))
    };
    let promote_api = format!("PUT {route}");
    let rollback_api = format!("POST {route}/rollback");
    let promote = Dialog {
        id: "promote",
        title: lang.pick("Promote a version", "上线版本"),
        submit_label: lang.pick("Promote", "上线"),
        api: &promote_api,
        redirect: None,
    };
    let rollback = Dialog {
        id: "rollback",
        title: lang.pick("Roll back", "回滚"),
        submit_label: lang.pick("Roll back", "回滚"),
        api: &rollback_api,
        redirect: None,
    };
    html! {
        (render_dialog(lang, promote, promote_fields))
        (render_dialog(lang, rollback, rollback_fields))
    }
}
