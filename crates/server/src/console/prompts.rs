//! The prompt registry pages: the list of prompts, and a prompt's versions, labels and audit log.

use std::collections::BTreeMap;

use cuecard::registry::{Event, EventAction, PRODUCTION, PromptSummary, Version, VersionStatus};
use cuecard_core::format_count;
use maud::{Markup, html};

use super::forms::{dialog, field, override_field, reason};
use super::lang::{Lang, localize};
use super::layout::View;
use super::page_request::{PageRequest, PageResult};
use super::widgets::{Tone, badge, empty, encoded, entry, heading, link, table, time};

fn label(name: &str, version: Option<&str>) -> Markup {
    let tone = if name == PRODUCTION { Tone::Good } else { Tone::Accent };
    badge(tone, html! { (name) @if let Some(version) = version { " → " (version) } })
}

pub(super) fn list(request: &PageRequest) -> PageResult {
    let t = request.t;
    let words = request.get("search");
    let page = request.engine().find_prompts(words.unwrap_or_default(), request.paging("after"))?;
    let row = |prompt: &PromptSummary| {
        html! {
            tr {
                td {
                    b { (entry("/prompts", &prompt.name, &prompt.name)) }
                    @for tag in &prompt.tags { " " (badge(Tone::Plain, tag)) }
                    @if let Some(description) = &prompt.description { p.quiet { (description) } }
                }
                td { @for (name, version) in &prompt.labels { (label(name, Some(version))) " " } }
                td { (prompt.newest) }
                td.number { (format_count(prompt.versions as usize)) }
                td.quiet { (time(prompt.published_at)) }
            }
        }
    };
    let title = t.of("Prompts", "提示词");
    let hint = t.of("Name, description or tag", "名称、描述或标签");
    let search = html! {
        form.search role="search" {
            input type="search" name="search" value=[words] placeholder=(hint) aria-label=(hint);
            button { (t.of("Search", "搜索")) }
        }
    };
    let body = html! {
        (heading(
            title,
            t.of("What is published, and which version each label serves.", "已发布的提示词，以及各标签指向的版本。"),
            search,
        ))
        @if !page.items.is_empty() {
            div.card {
                (table(
                    &t.of(
                        ["Prompt", "Labels", "Newest", ">Versions", "Published"],
                        ["提示词", "标签", "最新版本", ">版本数", "发布时间"],
                    ),
                    html! { @for prompt in &page.items { (row(prompt)) } },
                ))
            }
        } @else if words.is_some() {
            (empty(
                t.of("No prompt matches", "没有匹配的提示词"),
                t.of("Try fewer words.", "试试更少的关键词。"),
                html! { a.button href="/prompts" { (t.of("Show all", "显示全部")) } },
            ))
        } @else {
            (empty(
                t.of("Nothing is published yet", "还没有发布任何提示词"),
                t.of(
                    "Write a prompt in the playground and publish it there, or publish a file.",
                    "在调试台编写并发布，或用命令发布文件。",
                ),
                html! {
                    a.button.primary href="/" { (t.of("Open the playground", "打开调试台")) }
                    code.command { "cuecard publish prompt.yaml --label production" }
                },
            ))
        }
        (super::widgets::diagnostics(&page.warnings))
        (request.pager("after", page.next.as_deref()))
    };
    Ok(View::new(title, body))
}

pub(super) fn details(request: &PageRequest) -> PageResult {
    let t = request.t;
    let engine = request.engine();
    let name = &request.id;
    let versions = engine.versions_page(name, request.paging("after"))?;
    let log = engine.log_page(Some(name), request.paging("before"))?;
    let labels = engine.labels(name)?;
    let actions = html! {
        a.button href=(link("/calls", &[("prompt", name)])) { (t.of("Calls", "调用")) }
        a.button href=(link("/new/experiment", &[("prompt", name)])) { (t.of("Start an experiment", "新建实验")) }
    };
    let description =
        versions.items.first().and_then(|newest| newest.provenance.metadata.description.as_deref());
    let headings =
        t.of(["Version", "Status", "Why", "Published", ">"], ["版本", "状态", "说明", "发布", ">"]);
    let body = html! {
        (heading(name, description.unwrap_or_default(), actions))
        div.labels {
            @for (label_name, version) in &labels {
                div.card {
                    (label(label_name, None)) strong { (version) }
                    @if let Some(earlier) = engine.rollback_target(name, label_name)? {
                        button data-open="rollback" data-label=(label_name) {
                            (localize!(t, "Roll back to {earlier}…", "回滚到 {earlier}…"))
                        }
                    }
                }
            }
            @if labels.is_empty() {
                p.notice {
                    (t.of(
                        "No label points at it yet. Promote a version to serve it.",
                        "还没有标签指向它。上线一个版本即可对外提供。",
                    ))
                }
            }
        }
        h2 { (t.of("Versions", "版本")) }
        div.card {
            (table(&headings, html! {
                @for (index, version) in versions.items.iter().enumerate() {
                    @let other = labels.get(PRODUCTION).filter(|live| **live != version.version).or(versions.items.get(index + 1).map(|older| &older.version));
                    (version_row(t, version, other))
                }
            }))
        }
        (super::widgets::diagnostics(&versions.warnings))
        (request.pager("after", versions.next.as_deref()))
        h2 { (t.of("Log", "日志")) }
        div.card {
            (table(
                &t.of(["What", "Why", "Who", "When"], ["操作", "原因", "操作人", "时间"]),
                html! { @for event in &log.items { (event_row(t, event)) } },
            ))
        }
        (super::widgets::diagnostics(&log.warnings))
        (request.pager("before", log.next.as_deref()))
        (dialogs(t, name, &labels))
    };
    Ok(View::new(name, body))
}

/// Renders a version's row, with a link to its diff against the version `other`.
fn version_row(t: Lang, version: &Version, other: Option<&String>) -> Markup {
    let reference = format!("{}@{}", version.name, version.version);
    let origin = &version.provenance;
    let status = match version.status {
        VersionStatus::Draft => t.of("draft", "草稿"),
        VersionStatus::Active => t.of("active", "在线"),
        VersionStatus::Deprecated => t.of("deprecated", "已弃用"),
        VersionStatus::Archived => t.of("archived", "已归档"),
    };
    html! {
        tr data-version=(version.version) {
            td { b { (version.version) } p.quiet.mono { (version.checksum) } }
            td {
                @for name in &version.labels { (label(name, None)) " " }
                @if version.status != VersionStatus::Active { (badge(Tone::Plain, status)) }
            }
            td { (origin.message.as_deref().unwrap_or_default()) }
            td { (origin.author) p.quiet { (time(origin.published_at)) } }
            td.links {
                a href=(link("/", &[("prompt", &reference)])) { (t.of("Open", "打开")) }
                @if let Some(other) = other {
                    a href=(link(
                        "/diff",
                        &[("old", &format!("{}@{other}", version.name)), ("new", &reference)],
                    )) { (t.of("Diff", "对比")) }
                }
                @if version.status != VersionStatus::Archived {
                    a href=(link("/new/eval", &[("prompt", &reference)])) { (t.of("Evaluate", "评测")) }
                    button data-open="promote" data-version=(version.version) { (t.of("Promote…", "上线…")) }
                }
            }
        }
    }
}

fn event_row(t: Lang, event: &Event) -> Markup {
    let [version, label, previous, id] =
        [&event.version, &event.label, &event.previous, &event.experiment]
            .map(|text| text.as_deref().unwrap_or("–"));
    let what = match event.action {
        EventAction::Publish => localize!(t, "Published {version}", "发布 {version}"),
        EventAction::Promote if event.previous.is_none() => {
            localize!(t, "Pointed {label} at {version}", "将 {label} 指向 {version}")
        }
        EventAction::Promote => localize!(
            t,
            "Moved {label} from {previous} to {version}",
            "将 {label} 从 {previous} 移到 {version}"
        ),
        EventAction::Rollback => localize!(
            t,
            "Rolled {label} back from {previous} to {version}",
            "将 {label} 从 {previous} 回滚到 {version}"
        ),
        EventAction::Unlabel => {
            localize!(t, "Removed {label} from {previous}", "移除 {previous} 的标签 {label}")
        }
        EventAction::Deprecate => localize!(t, "Deprecated {version}", "弃用 {version}"),
        EventAction::Archive => localize!(t, "Archived {version}", "归档 {version}"),
        EventAction::Start => localize!(t, "Started the experiment {id}", "启动实验 {id}"),
        EventAction::Stop => localize!(t, "Stopped the experiment {id}", "停止实验 {id}"),
    };
    html! {
        tr {
            td {
                @if event.experiment.is_some() { (entry("/experiments", id, what)) } @else { (what) }
                @if let Some(eval) = &event.eval {
                    " " (entry("/evals", eval, badge(Tone::Good, t.of("passed the gate", "已通过门禁"))))
                }
            }
            td {
                (event.message.as_deref().unwrap_or_default())
                @if let Some(why) = &event.override_reason {
                    p { (badge(Tone::Warning, t.of("gate overridden", "跳过门禁"))) " " (why) }
                }
            }
            td { (event.author) }
            td.quiet { (time(event.at)) }
        }
    }
}

fn dialogs(t: Lang, name: &str, labels: &BTreeMap<String, String>) -> Markup {
    let route = format!("/v1/prompts/{}/labels/{{label}}", encoded(name));
    // A script sets this to the chosen label's version, so that a stale page cannot move the label.
    let expected = html! { input type="hidden" name="expect" data-labels=(serde_json::json!(labels).to_string()); };
    let promoting = html! {
        div.row {
            (field(t.of("Version", "版本"), html! { input name="version" readonly; }))
            (field(
                t.of("Label", "标签"),
                html! { input name="label" value=(PRODUCTION) required autofocus autocomplete="off"; },
            ))
        }
        (expected)
        (reason(t))
        (override_field(t))
    };
    let rolling = html! {
        p.quiet {
            (t.of(
                "The label goes back to the version that it had before. No gate stands in the way.",
                "标签将回到之前指向的版本，无需通过门禁。",
            ))
        }
        (field(t.of("Label", "标签"), html! { input name="label" readonly; }))
        (expected)
        (reason(t))
    };
    html! {
        (dialog(
            t,
            "promote",
            (&format!("PUT {route}"), None),
            [t.of("Promote a version", "上线版本"), t.of("Promote", "上线")],
            promoting,
        ))
        (dialog(
            t,
            "rollback",
            (&format!("POST {route}/rollback"), None),
            [t.of("Roll back", "回滚"), t.of("Roll back", "回滚")],
            rolling,
        ))
    }
}
