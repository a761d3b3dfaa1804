//! Shows two prompt versions side by side, with the effects of the change.

use cuecard::Options;
use cuecard::registry::{Aspect, DiffLine, DiffSide, Effect, FileDiff};
use cuecard_core::format_count;
use maud::{Markup, html};

use super::forms::suggestions;
use super::lang::Lang;
use super::layout::View;
use super::page_request::{PageRequest, PageResult};
use super::widgets::{Tone, badge, cost, entry, facts, heading, inline_code};

pub(super) fn page(request: &PageRequest) -> PageResult {
    let t = request.t;
    let old = request.get("old").unwrap_or_default();
    let new = request.get("new").unwrap_or_default();
    let diff = request.engine().diff(old, new, &Options::default())?;
    let files = request.engine().side_by_side(old, new)?;
    let change = |show: &dyn Fn(&DiffSide) -> String| match [&diff.old, &diff.new].map(show) {
        [before, after] if before == after => before,
        both => both.join(" → "),
    };
    let choice = html! {
        form.search {
            input name="old" value=(old) list="references" required aria-label=(t.of("Before", "之前"));
            "→"
            input name="new" value=(new) list="references" required aria-label=(t.of("After", "之后"));
            button { (t.of("Compare", "对比")) }
        }
    };
    let title = t.of("What changes", "版本差异");
    let name = &diff.new.prompt.name;
    let body = html! {
        (heading(title, entry("/prompts", name, name), choice))
        div.card.pad {
            (facts(&[
                (t.of("Model", "模型"), change(&|side| side.model.clone().unwrap_or_else(|| "–".into()))),
                (t.of("Its own tokens", "自身词元"), change(&|side| side.tokens.map_or_else(|| "–".into(), format_count))),
                (t.of("Their cost a call", "每次调用的费用"), change(&|side| cost(side.cost))),
            ]))
            ul.effects {
                @for effect in &diff.effects { (effect_item(t, effect)) }
                @if diff.effects.is_empty() {
                    li.quiet {
                        @if diff.changed {
                            (t.of(
                                "Its inputs, format, safety rules, tools and model stay as they are.",
                                "输入、格式、安全规则、工具和模型均未改变。",
                            ))
                        }
                        @else { (t.of("Both send the same requests.", "两者发送的请求完全相同。")) }
                    }
                }
            }
        }
        @for file in &files { (file_table([old, new], file)) }
        (suggestions(request, Some(name))?)
    };
    Ok(View::new(title, body))
}

fn effect_item(t: Lang, Effect { aspect, breaking, message }: &Effect) -> Markup {
    let aspect = match aspect {
        Aspect::Inputs => t.of("inputs", "输入"),
        Aspect::OutputFormat => t.of("format", "格式"),
        Aspect::Safety => t.of("safety", "安全"),
        Aspect::Tools => t.of("tools", "工具"),
        Aspect::Model => t.of("model", "模型"),
    };
    html! {
        li {
            @if *breaking { (badge(Tone::Bad, t.of("breaking", "破坏性"))) " " }
            (badge(Tone::Plain, aspect)) " " span lang="en" { (inline_code(message)) }
        }
    }
}

fn file_table(sides: [&str; 2], FileDiff { name, hunks }: &FileDiff) -> Markup {
    let cells = |line: &Option<DiffLine>, (tone, sign): (Tone, &str)| match line {
        None => html! { td.gutter {} td.absent {} },
        Some(DiffLine { number, is_changed, parts }) => html! {
            td.gutter { (number) @if *is_changed { " " (sign) } @else { "\u{a0}\u{a0}" } }
            td class=[is_changed.then_some(tone)] {
                @for (differs, text) in parts { @if *differs { mark { (text) } } @else { (text) } }
            }
        },
    };
    html! {
        h2.mono { (name) }
        div.card.table tabindex="0" {
            table.diff {
                colgroup { col.gutter; col; col.gutter; col; }
                thead { tr { @for side in sides { th colspan="2" scope="colgroup" { (side) } } } }
                @for rows in hunks {
                    tbody {
                        @for [old, new] in rows {
                            tr { (cells(old, (Tone::Bad, "−"))) (cells(new, (Tone::Good, "+"))) }
                        }
                    }
                }
            }
        }
    }
}
