//! The registry: the list of prompts, and one prompt's versions, labels and log.

use std::collections::BTreeMap;

use cuecard::front::format_count;
use cuecard::registry::{Event, EventAction, Listed, PRODUCTION, Version, VersionStatus};
use maud::{Markup, html};

use super::forms::{dialog, field, overriding, reason};
use super::lang::{Lang, say};
use super::layout::View;
use super::visit::{Shown, Visit};
use super::widgets::{Tone, badge, empty, encoded, entry, heading, link, table, time};

fn label(name: &str, version: Option<&str>) -> Markup {
    let tone = if name == PRODUCTION { Tone::Good } else { Tone::Accent };
    badge(tone, html! { (name) @if let Some(version) = version { " → " (version) } })
}

pub(super) fn list(visit: &Visit) -> Shown {
    let (t, words) = (visit.t, visit.get("search"));
    let page = visit.engine().find_prompts(words.unwrap_or_default(), visit.paging("after"))?;
    let row = |one: &Listed| {
        html! {
            tr {
                td {
                    b { (entry("/prompts", &one.name, &one.name)) }
                    @for tag in &one.tags { " " (badge(Tone::Plain, tag)) }
                    @if let Some(description) = &one.description { p.quiet { (description) } }
                }
                td { @for (name, version) in &one.labels { (label(name, Some(version))) " " } }
                td { (one.newest) }
                td.number { (format_count(one.versions as usize)) }
                td.quiet { (time(one.published_at)) }
            }
        }
    };
    let (title, hint) =
        (t.of("Prompts", "提示词"), t.of("Name, description or tag", "名称、描述或标签"));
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
                    html! { @for one in &page.items { (row(one)) } },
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
        (visit.pager("after", page.next.as_deref()))
    };
    Ok(View::new(title, body))
}

pub(super) fn one(visit: &Visit) -> Shown {
    let (t, engine, name) = (visit.t, visit.engine(), &visit.id);
    let (versions, log) = (
        engine.versions_page(name, visit.paging("after"))?,
        engine.log_page(Some(name), visit.paging("before"))?,
    );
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
            @for (own, version) in &labels {
                div.card {
                    (label(own, None)) strong { (version) }
                    @if let Some(earlier) = engine.rollback_target(name, own)? {
                        button data-open="rollback" data-label=(own) {
                            (say!(t, "Roll back to {earlier}…", "回滚到 {earlier}…"))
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
                @for (index, one) in versions.items.iter().enumerate() {
                    @let other = labels.get(PRODUCTION).filter(|live| **live != one.version).or(versions.items.get(index + 1).map(|older| &older.version));
                    (version(t, one, other))
                }
            }))
        }
        (super::widgets::diagnostics(&versions.warnings))
        (visit.pager("after", versions.next.as_deref()))
        h2 { (t.of("Log", "日志")) }
        div.card {
            (table(
                &t.of(["What", "Why", "Who", "When"], ["操作", "原因", "操作人", "时间"]),
                html! { @for one in &log.items { (event(t, one)) } },
            ))
        }
        (super::widgets::diagnostics(&log.warnings))
        (visit.pager("before", log.next.as_deref()))
        (dialogs(t, name, &labels))
    };
    Ok(View::new(name, body))
}

/// The row of `one`, which is compared with the version `other`.
fn version(t: Lang, one: &Version, other: Option<&String>) -> Markup {
    let (pinned, from) = (format!("{}@{}", one.name, one.version), &one.provenance);
    let status = match one.status {
        VersionStatus::Draft => t.of("draft", "草稿"),
        VersionStatus::Active => t.of("active", "在线"),
        VersionStatus::Deprecated => t.of("deprecated", "已弃用"),
        VersionStatus::Archived => t.of("archived", "已归档"),
    };
    html! {
        tr data-version=(one.version) {
            td { b { (one.version) } p.quiet.mono { (one.checksum) } }
            td {
                @for name in &one.labels { (label(name, None)) " " }
                @if one.status != VersionStatus::Active { (badge(Tone::Plain, status)) }
            }
            td { (from.message.as_deref().unwrap_or_default()) }
            td { (from.author) p.quiet { (time(from.published_at)) } }
            td.links {
                a href=(link("/", &[("prompt", &pinned)])) { (t.of("Open", "打开")) }
                @if let Some(other) = other {
                    a href=(link(
                        "/diff",
                        &[("old", &format!("{}@{other}", one.name)), ("new", &pinned)],
                    )) { (t.of("Diff", "对比")) }
                }
                @if one.status != VersionStatus::Archived {
                    a href=(link("/new/eval", &[("prompt", &pinned)])) { (t.of("Evaluate", "评测")) }
                    button data-open="promote" data-version=(one.version) { (t.of("Promote…", "上线…")) }
                }
            }
        }
    }
}

fn event(t: Lang, one: &Event) -> Markup {
    let [version, label, previous, id] = [&one.version, &one.label, &one.previous, &one.experiment]
        .map(|text| text.as_deref().unwrap_or("–"));
    let what = match one.action {
        EventAction::Publish => say!(t, "Published {version}", "发布 {version}"),
        EventAction::Promote if one.previous.is_none() => {
            say!(t, "Pointed {label} at {version}", "将 {label} 指向 {version}")
        }
        EventAction::Promote => say!(
            t,
            "Moved {label} from {previous} to {version}",
            "将 {label} 从 {previous} 移到 {version}"
        ),
        EventAction::Rollback => say!(
            t,
            "Rolled {label} back from {previous} to {version}",
            "将 {label} 从 {previous} 回滚到 {version}"
        ),
        EventAction::Unlabel => {
            say!(t, "Removed {label} from {previous}", "移除 {previous} 的标签 {label}")
        }
        EventAction::Deprecate => say!(t, "Deprecated {version}", "弃用 {version}"),
        EventAction::Archive => say!(t, "Archived {version}", "归档 {version}"),
        EventAction::Start => say!(t, "Started the experiment {id}", "启动实验 {id}"),
        EventAction::Stop => say!(t, "Stopped the experiment {id}", "停止实验 {id}"),
    };
    html! {
        tr {
            td {
                @if one.experiment.is_some() { (entry("/experiments", id, what)) } @else { (what) }
                @if let Some(eval) = &one.eval {
                    " " (entry("/evals", eval, badge(Tone::Good, t.of("passed the gate", "已通过门禁"))))
                }
            }
            td {
                (one.message.as_deref().unwrap_or_default())
                @if let Some(why) = &one.overriding {
                    p { (badge(Tone::Doubtful, t.of("gate overridden", "跳过门禁"))) " " (why) }
                }
            }
            td { (one.author) }
            td.quiet { (time(one.at)) }
        }
    }
}

fn dialogs(t: Lang, name: &str, labels: &BTreeMap<String, String>) -> Markup {
    let route = format!("/v1/prompts/{}/labels/{{label}}", encoded(name));
    // The script fills this in for the chosen label, so that a page which is out of date changes nothing.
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
        (overriding(t))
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
