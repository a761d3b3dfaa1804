//! A manifest: the window by section, every piece with its fate, and the guard's findings.

use cuecard::eval::Notice;
use cuecard::front::format_count;
use cuecard::guard::Action;
use cuecard::manifest::{ContextItem, Reason, SectionSummary, Status};
use maud::{Markup, html};
use serde::Deserialize;

use super::charts::{Share, bar, colour, swatch};
use super::lang::{Lang, say};
use super::widgets::{Tone, badge, table, worded};

/// As much of a manifest's JSON as is shown, which is the form that the record of a call has it in.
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

/// The window as a bar, with its legend.
pub(super) fn window(t: Lang, Manifest { sections, tokens, .. }: &Manifest) -> Markup {
    let own = sections.iter().enumerate().map(|(index, one)| (colour(index), &*one.id, one.tokens));
    let rest = [
        (
            "free".to_owned(),
            t.of("free", "剩余"),
            tokens.window.saturating_sub(tokens.reserve + tokens.used),
        ),
        ("reserve".to_owned(), t.of("reply", "回复预留"), tokens.reserve),
    ];
    let parts = own.chain(rest).filter(|(.., size)| *size > 0);
    let parts = Vec::from_iter(parts.map(|(class, name, size)| Share {
        class,
        name: name.to_owned(),
        size,
    }));
    html! {
        (bar(t.of("The window by section", "各部分占用的窗口"), &parts))
        ul.legend { @for part in &parts { li { (swatch(&part.class)) (part.name) " " b { (format_count(part.size)) } } } }
    }
}

/// Every piece, section by section. Those in `linked` lead to their text.
pub(super) fn pieces(
    t: Lang,
    manifest: &Manifest,
    linked: &dyn Fn(usize) -> Option<String>,
) -> Markup {
    let all = Vec::from_iter(manifest.pieces.iter().enumerate());
    let headings = t.of(["Piece", "Status", "Why", ">Tokens"], ["片段", "状态", "原因", ">词元"]);
    html! {
        div.pieces {
            @for (index, section) in manifest.sections.iter().enumerate() {
                @let own = Vec::from_iter(all.iter().filter(|(_, piece)| piece.section == section.id));
                @let [kept, dropped, tokens] = [section.kept, section.dropped, section.tokens].map(format_count);
                details data-key=(section.id) open[(2..=12).contains(&own.len())] {
                    summary {
                        (swatch(&colour(index))) b { (section.id) }
                        span.quiet { (standing(t, section)) }
                        span.tally {
                            (say!(t, "{kept} sent", "发送 {kept}"))
                            @if section.dropped > 0 {
                                " · " span.lost { (say!(t, "{dropped} left out", "舍弃 {dropped}")) }
                            }
                        }
                        span.number { (tokens) }
                    }
                    (table(&headings, html! { @for (at, piece) in &own { (row(t, section, piece, linked(*at))) } }))
                }
            }
        }
    }
}

fn standing(t: Lang, section: &SectionSummary) -> String {
    section.priority.map_or_else(
        || t.of("required", "必需").to_owned(),
        |priority| say!(t, "priority {priority}", "优先级 {priority}"),
    )
}

fn row(t: Lang, section: &SectionSummary, piece: &ContextItem, target: Option<String>) -> Markup {
    let name = html! { (piece.source) @if let Some(locator) = &piece.locator { "#" (locator) } };
    let (tone, status) = match piece.status {
        Status::Kept => (Tone::Good, t.of("sent", "已发送")),
        Status::Truncated => (Tone::Doubtful, t.of("cut", "已截断")),
        Status::Dropped => (Tone::Plain, t.of("left out", "已舍弃")),
    };
    let why = match (piece.reason, section.priority) {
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
                @if piece.count > 1 { span.quiet { " ×" (format_count(piece.count)) } }
            }
            td { (badge(tone, status)) }
            td { (worded(why)) @for change in &piece.changes { span.quiet lang="en" { "; " (change) } } }
            td.number { @if piece.status != Status::Dropped { (format_count(piece.tokens)) } }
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

/// What the guard did, in a word.
pub(super) fn done(t: Lang, action: Action) -> (Tone, &'static str) {
    match action {
        Action::Allow | Action::Flag => (Tone::Doubtful, t.of("flagged", "已标记")),
        Action::Mask => (Tone::Accent, t.of("masked", "已遮蔽")),
        Action::Block => (Tone::Bad, t.of("blocked", "已拦截")),
    }
}

pub(super) fn findings(t: Lang, all: &[Finding]) -> Markup {
    let row = |one: &Finding| {
        let (tone, done) = done(t, one.action);
        html! {
            tr {
                td { (one.kind) @if one.count > 1 { " ×" (one.count) } }
                td { (badge(tone, done)) }
                td.mono {
                    (one.source) @if let Some(locator) = &one.locator { "#" (locator) }
                    @if let Some(field) = &one.field { " (" (field) ")" }
                }
                td.quiet { (one.rule) }
            }
        }
    };
    let headings = t.of(["Finding", "Done", "Where", "Rule"], ["发现", "处理", "位置", "规则"]);
    html! {
        @if all.is_empty() {
            p.quiet.pad { (t.of("The guard found nothing in what is sent.", "防护未在发送内容中发现问题。")) }
        } @else {
            (table(&headings, html! { @for one in all { (row(one)) } }))
        }
    }
}
