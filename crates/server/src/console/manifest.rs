//! Renders a manifest: context window usage by section, each item's status, and the guard's findings.

use cuecard::eval::Notice;
use cuecard::guard::Action;
use cuecard::manifest::{ContextItem, Reason, SectionSummary, Status};
use cuecard_core::format_count;
use maud::{Markup, html};
use serde::Deserialize;

use super::charts::{Share, bar, colour, swatch};
use super::lang::{Lang, localize};
use super::widgets::{Tone, badge, inline_code, table};

/// The parts of a manifest that the console shows. They are read from JSON because call records store that.
#[derive(Deserialize)]
pub(super) struct Manifest {
    pub(super) tokens: Tokens,
    sections: Vec<SectionSummary>,
    pieces: Vec<ContextItem>,
    pub(super) findings: Vec<Finding>,
    pub(super) warnings: Vec<Notice>,
}

#[derive(Deserialize)]
pub(super) struct Tokens {
    pub(super) window: usize,
    pub(super) reserve: usize,
    pub(super) used: usize,
}

#[derive(Deserialize)]
pub(super) struct Finding {
    kind: String,
    rule: String,
    action: Action,
    source: String,
    locator: Option<String>,
    field: Option<String>,
    count: usize,
}

/// Renders context window usage as a stacked bar with a legend.
pub(super) fn window(t: Lang, Manifest { sections, tokens, .. }: &Manifest) -> Markup {
    let used = sections
        .iter()
        .enumerate()
        .map(|(index, section)| (colour(index), &*section.id, section.tokens));
    let rest = [
        (
            "free".to_owned(),
            t.of("free", "剩余"),
            tokens.window.saturating_sub(tokens.reserve + tokens.used),
        ),
        ("reserve".to_owned(), t.of("reply", "回复预留"), tokens.reserve),
    ];
    let parts = used.chain(rest).filter(|(.., size)| *size > 0);
    let parts: Vec<_> =
        parts.map(|(class, name, size)| Share { class, name: name.to_owned(), size }).collect();
    html! {
        (bar(t.of("The window by section", "各部分占用的窗口"), &parts))
        ul.legend { @for part in &parts { li { (swatch(&part.class)) (part.name) " " b { (format_count(part.size)) } } } }
    }
}

/// Lists every context item by section. An item links to its text if `linked` returns a target for its index.
pub(super) fn pieces(
    t: Lang,
    manifest: &Manifest,
    linked: &dyn Fn(usize) -> Option<String>,
) -> Markup {
    let all: Vec<_> = manifest.pieces.iter().enumerate().collect();
    let headings = t.of(["Piece", "Status", "Why", ">Tokens"], ["片段", "状态", "原因", ">词元"]);
    html! {
        div.pieces {
            @for (index, section) in manifest.sections.iter().enumerate() {
                @let items = all.iter().filter(|(_, item)| item.section == section.id).collect::<Vec<_>>();
                @let [kept, dropped, tokens] = [section.kept, section.dropped, section.tokens].map(format_count);
                details data-key=(section.id) open[(2..=12).contains(&items.len())] {
                    summary {
                        (swatch(&colour(index))) b { (section.id) }
                        span.quiet { (priority_label(t, section)) }
                        span.tally {
                            (localize!(t, "{kept} sent", "发送 {kept}"))
                            @if section.dropped > 0 {
                                " · " span.lost { (localize!(t, "{dropped} left out", "舍弃 {dropped}")) }
                            }
                        }
                        span.number { (tokens) }
                    }
                    (table(&headings, html! { @for (position, item) in &items { (row(t, section, item, linked(*position))) } }))
                }
            }
        }
    }
}

fn priority_label(t: Lang, section: &SectionSummary) -> String {
    section.priority.map_or_else(
        || t.of("required", "必需").to_owned(),
        |priority| localize!(t, "priority {priority}", "优先级 {priority}"),
    )
}

fn row(t: Lang, section: &SectionSummary, item: &ContextItem, target: Option<String>) -> Markup {
    let name = html! { (item.source) @if let Some(locator) = &item.locator { "#" (locator) } };
    let (tone, status) = match item.status {
        Status::Kept => (Tone::Good, t.of("sent", "已发送")),
        Status::Truncated => (Tone::Warning, t.of("cut", "已截断")),
        Status::Dropped => (Tone::Plain, t.of("left out", "已舍弃")),
    };
    let reason = match (item.reason, section.priority) {
        (Some(reason), _) => t.of(reason.describe(), in_chinese(reason)),
        (None, None) => t.of("required", "必需"),
        (None, Some(_)) => t.of("there was room in its turn", "轮到它时仍有空间"),
    };
    html! {
        tr {
            td.mono {
                @if let Some(target) = target {
                    button.link type="button" data-show=(target) { (name) }
                } @else { (name) }
                @if item.count > 1 { span.quiet { " ×" (format_count(item.count)) } }
            }
            td { (badge(tone, status)) }
            td { (inline_code(reason)) @for change in &item.changes { span.quiet lang="en" { "; " (change) } } }
            td.number { @if item.status != Status::Dropped { (format_count(item.tokens)) } }
        }
    }
}

fn in_chinese(reason: Reason) -> &'static str {
    match reason {
        Reason::Budget => "空间不足",
        Reason::MaxTokens => "超过 `max_tokens`",
        Reason::Limit => "超过 `limit`",
        Reason::Where => "不满足 `where`",
        Reason::When => "`when` 不成立",
        Reason::Scope => "未获授权",
        Reason::Empty => "内容为空",
        Reason::Unrenderable => "无法渲染",
        Reason::Step => "为保留缓存前缀",
        Reason::BeforeUserTurn => "在首条用户消息之前",
        Reason::ToolResults => "按 `tool_results` 缩短",
        Reason::Split => "在另一个请求中",
        Reason::NoText => "没有文本层",
        Reason::Unsupported => "无法读取或发送",
    }
}

/// Returns the tone and label for a guard action.
pub(super) fn action_label(t: Lang, action: Action) -> (Tone, &'static str) {
    match action {
        Action::Allow | Action::Flag => (Tone::Warning, t.of("flagged", "已标记")),
        Action::Mask => (Tone::Accent, t.of("masked", "已遮蔽")),
        Action::Block => (Tone::Bad, t.of("blocked", "已拦截")),
    }
}

pub(super) fn findings(t: Lang, all: &[Finding]) -> Markup {
    let row = |finding: &Finding| {
        let (tone, label) = action_label(t, finding.action);
        html! {
            tr {
                td { (finding.kind) @if finding.count > 1 { " ×" (finding.count) } }
                td { (badge(tone, label)) }
                td.mono {
                    (finding.source) @if let Some(locator) = &finding.locator { "#" (locator) }
                    @if let Some(field) = &finding.field { " (" (field) ")" }
                }
                td.quiet { (finding.rule) }
            }
        }
    };
    let headings = t.of(["Finding", "Done", "Where", "Rule"], ["发现", "处理", "位置", "规则"]);
    html! {
        @if all.is_empty() {
            p.quiet.pad { (t.of("The guard found nothing in what is sent.", "防护未在发送内容中发现问题。")) }
        } @else {
            (table(&headings, html! { @for finding in all { (row(finding)) } }))
        }
    }
}
