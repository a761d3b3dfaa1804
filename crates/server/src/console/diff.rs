//! Shows two prompt versions side by side, with the effects of the change.

use cuecard::Options;
use cuecard::registry::{Aspect, DiffLine, DiffSide, Effect, FileDiff};
use cuecard_core::format_count;
use maud::{Markup, html};

use super::forms::autocomplete_lists;
use super::lang::Lang;
use super::layout::View;
use super::page_request::{PageRequest, PageResult};
use super::widgets::{Tone, badge, cost, definition_list, detail_link, heading, inline_code};

/// Renders the diff between the prompt references in the query parameters `old` and `new`.
pub(super) fn page(request: &PageRequest) -> PageResult {
    let lang = request.lang;
    let old = request.query_param("old").unwrap_or_default();
    let new = request.query_param("new").unwrap_or_default();
    let diff = request.engine().diff(old, new, &Options::default())?;
    let files = request.engine().side_by_side(old, new)?;
    let change = |describe: &dyn Fn(&DiffSide) -> String| {
        let before = describe(&diff.old);
        let after = describe(&diff.new);
        if before == after { before } else { format!("{before} → {after}") }
    };
    let version_picker = html! {
        form.search {
            input name="old" value=(old) list="references" required aria-label=(lang.pick("Before", "之前"));
            "→"
            input name="new" value=(new) list="references" required aria-label=(lang.pick("After", "之后"));
            button { (lang.pick("Compare", "对比")) }
        }
    };
    let title = lang.pick("What changes", "版本差异");
    let name = &diff.new.prompt.name;
    let body = html! {
        (heading(title, detail_link("/prompts", name, name), version_picker))
        div.card.pad {
            (definition_list(&[
                (lang.pick("Model", "模型"), change(&|side| side.model.clone().unwrap_or_else(|| "–".into()))),
                (lang.pick("Its own tokens", "自身词元"), change(&|side| side.tokens.map_or_else(|| "–".into(), format_count))),
                (lang.pick("Their cost a call", "每次调用的费用"), change(&|side| cost(side.cost))),
            ]))
            ul.effects {
                @for effect in &diff.effects { (effect_item(lang, effect)) }
                @if diff.effects.is_empty() {
                    li.muted {
                        @if diff.changed {
                            (lang.pick(
                                "Its inputs, format, safety rules, tools and model stay as they are.",
                                "输入、格式、安全规则、工具和模型均未改变。",
                            ))
                        }
                        @else { (lang.pick("Both send the same requests.", "两者发送的请求完全相同。")) }
                    }
                }
            }
        }
        @for file in &files { (file_table([old, new], file)) }
        (autocomplete_lists(request, Some(name))?)
    };
    Ok(View::new(title, body))
}

/// Renders one effect that the change has on the prompt's callers.
fn effect_item(lang: Lang, Effect { aspect, breaking, message }: &Effect) -> Markup {
    let aspect = match aspect {
        Aspect::Inputs => lang.pick("inputs", "输入"),
        Aspect::OutputFormat => lang.pick("format", "格式"),
        Aspect::Safety => lang.pick("safety", "安全"),
        Aspect::Tools => lang.pick("tools", "工具"),
        Aspect::Model => lang.pick("model", "模型"),
    };
    html! {
        li {
            @if *breaking { (badge(Tone::Bad, lang.pick("breaking", "破坏性"))) " " }
            (badge(Tone::Neutral, aspect)) " " span lang="en" { (inline_code(message)) }
        }
    }
}

/// Renders one file's diff in two columns, headed by the references in `sides`.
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
