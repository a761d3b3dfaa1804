//! Renders a manifest: context window usage by section, each item's status, and the guard's findings.

use cuecard::eval::Notice;
use cuecard::guard::Action;
use cuecard::manifest::{ContextItem, KeptAs, Reason, SectionSummary, Status};
use cuecard_core::format_count;
use maud::{Markup, html};
use serde::Deserialize;

use super::charts::{BarSegment, colour_class, stacked_bar, swatch};
use super::lang::{Lang, localize};
use super::widgets::{Tone, badge, inline_code, table};

/// The parts of a manifest that the console shows. They are read from JSON because call records store that.
#[derive(Deserialize)]
pub(super) struct Manifest {
    pub(super) tokens: Tokens,
    sections: Vec<SectionSummary>,
    /// Every context item that was considered for the request, whether or not it was sent.
    pieces: Vec<ContextItem>,
    pub(super) findings: Vec<Finding>,
    pub(super) warnings: Vec<Notice>,
}

/// A request's token budget.
#[derive(Deserialize)]
pub(super) struct Tokens {
    /// The size of the context window.
    pub(super) window: usize,
    /// The tokens reserved for the response.
    pub(super) reserve: usize,
    /// The tokens in the request.
    pub(super) used: usize,
}

/// A prompt injection or a sensitive value that the guard found, and where it was.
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
pub(super) fn window_usage(lang: Lang, Manifest { sections, tokens, .. }: &Manifest) -> Markup {
    let mut parts = Vec::new();
    let mut add = |class: String, name: &str, size: usize| {
        if size > 0 {
            parts.push(BarSegment { class, name: name.to_owned(), size });
        }
    };
    for (index, section) in sections.iter().enumerate() {
        add(colour_class(index), &section.id, section.tokens);
    }
    let free_tokens = tokens.window.saturating_sub(tokens.reserve + tokens.used);
    add("free".to_owned(), lang.pick("free", "剩余"), free_tokens);
    add("reserve".to_owned(), lang.pick("reply", "回复预留"), tokens.reserve);
    html! {
        (stacked_bar(lang.pick("The window by section", "各部分占用的窗口"), &parts))
        ul.legend { @for part in &parts { li { (swatch(&part.class)) (part.name) " " b { (format_count(part.size)) } } } }
    }
}

/// Lists every context item by section. An item links to its text if `element_id` returns an ID for its index.
pub(super) fn context_items(
    lang: Lang,
    manifest: &Manifest,
    element_id: &dyn Fn(usize) -> Option<String>,
) -> Markup {
    let indexed_items: Vec<_> = manifest.pieces.iter().enumerate().collect();
    let headings =
        lang.pick(["Piece", "Status", "Why", ">Tokens"], ["片段", "状态", "原因", ">词元"]);
    html! {
        div.context-items {
            @for (index, section) in manifest.sections.iter().enumerate() {
                @let items = indexed_items.iter().filter(|(_, item)| item.section == section.id).collect::<Vec<_>>();
                @let [kept, dropped, tokens] = [section.kept, section.dropped, section.tokens].map(format_count);
                details data-key=(section.id) open[(2..=12).contains(&items.len())] {
                    summary {
                        (swatch(&colour_class(index))) b { (section.id) }
                        span.muted { (priority_label(lang, section)) }
                        span.item-counts {
                            (localize!(lang, "{kept} sent", "发送 {kept}"))
                            @if section.dropped > 0 {
                                " · " span.dropped-count { (localize!(lang, "{dropped} left out", "舍弃 {dropped}")) }
                            }
                        }
                        span.number { (tokens) }
                    }
                    (table(&headings, html! { @for (position, item) in &items { (row(lang, section, item, element_id(*position))) } }))
                }
            }
        }
    }
}

fn priority_label(lang: Lang, section: &SectionSummary) -> String {
    section.priority.map_or_else(
        || lang.pick("required", "必需").to_owned(),
        |priority| localize!(lang, "priority {priority}", "优先级 {priority}"),
    )
}

/// Renders one context item. `target` is the ID of the element that shows its text, if there is one.
fn row(lang: Lang, section: &SectionSummary, item: &ContextItem, target: Option<String>) -> Markup {
    let name = html! { (item.source) @if let Some(locator) = &item.locator { "#" (locator) } };
    let (tone, status) = match item.status {
        Status::Kept => (Tone::Good, lang.pick("sent", "已发送")),
        Status::Truncated => (Tone::Warning, lang.pick("cut", "已截断")),
        Status::Dropped => (Tone::Neutral, lang.pick("left out", "已舍弃")),
    };
    let reason = match (item.reason, section.priority) {
        (Some(reason), _) => lang.pick(reason.describe(), chinese_reason(reason)),
        (None, _) if let Some(kept_as) = item.kept_as => {
            lang.pick(kept_as.describe(), chinese_kept_as(kept_as))
        }
        (None, None) => lang.pick("required", "必需"),
        (None, Some(_)) => lang.pick("there was room in its turn", "轮到它时仍有空间"),
    };
    html! {
        tr {
            td.mono {
                @if let Some(target) = target {
                    button.link type="button" data-show=(target) { (name) }
                } @else { (name) }
                @if item.count > 1 { span.muted { " ×" (format_count(item.count)) } }
            }
            td { (badge(tone, status)) }
            td {
                (inline_code(reason))
                @if let Some(rank) = item.rank { span.muted { (localize!(lang, ", rank {rank}", "，排名 {rank}")) } }
                @if !item.omitted.is_empty() {
                    details { summary { (lang.pick("Parts left out", "省略的部分")) } span.mono { (item.omitted.join(", ")) } }
                }
                @for change in &item.changes { span.muted lang="en" { "; " (change) } }
            }
            td.number { @if item.status != Status::Dropped { (format_count(item.tokens)) } }
        }
    }
}

fn chinese_kept_as(kept_as: KeptAs) -> &'static str {
    match kept_as {
        KeptAs::Pinned => "开头的消息",
        KeptAs::Recent => "最近的消息",
        KeptAs::Relevant => "与问题相关",
        KeptAs::Called => "对话中调用过",
        KeptAs::ToolChoice => "由 `tool_choice` 指定",
    }
}

fn chinese_reason(reason: Reason) -> &'static str {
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
        Reason::Relevance => "相关性较低",
        Reason::MinScore => "低于 `min_score`",
        Reason::Summarized => "已写入摘要",
        Reason::ToolResults => "按 `tool_results` 缩短",
        Reason::Split => "在另一个请求中",
        Reason::NoText => "没有文本层",
        Reason::Unsupported => "无法读取或发送",
    }
}

/// Returns the tone and label for a guard action.
pub(super) fn action_label(lang: Lang, action: Action) -> (Tone, &'static str) {
    match action {
        Action::Allow | Action::Flag => (Tone::Warning, lang.pick("flagged", "已标记")),
        Action::Mask => (Tone::Accent, lang.pick("masked", "已遮蔽")),
        Action::Block => (Tone::Bad, lang.pick("blocked", "已拦截")),
    }
}

/// Renders the guard's findings as a table.
pub(super) fn findings(lang: Lang, findings: &[Finding]) -> Markup {
    let row = |finding: &Finding| {
        let (tone, label) = action_label(lang, finding.action);
        html! {
            tr {
                td { (finding.kind) @if finding.count > 1 { " ×" (finding.count) } }
                td { (badge(tone, label)) }
                td.mono {
                    (finding.source) @if let Some(locator) = &finding.locator { "#" (locator) }
                    @if let Some(field) = &finding.field { " (" (field) ")" }
                }
                td.muted { (finding.rule) }
            }
        }
    };
    let headings =
        lang.pick(["Finding", "Done", "Where", "Rule"], ["发现", "处理", "位置", "规则"]);
    html! {
        @if findings.is_empty() {
            p.muted.pad { (lang.pick("The guard found nothing in what is sent.", "防护未在发送内容中发现问题。")) }
        } @else {
            (table(&headings, html! { @for finding in findings { (row(finding)) } }))
        }
    }
}
