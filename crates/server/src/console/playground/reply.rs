//! A checked reply, whose citations open the pieces that they cite.

use std::collections::BTreeMap;

use cuecard::Reply;
use cuecard::front::{Outline, Owner, format_count};
use cuecard::reply::Citation;
use maud::{Markup, html};

use crate::console::lang::Lang;
use crate::console::widgets::{cost, diagnostics, facts};

/// The text of each piece that `reply` or one of its steps was sent, by its source and locator.
fn sent(reply: &Reply) -> BTreeMap<(&str, &str), &str> {
    let mut texts = BTreeMap::new();
    for compiled in reply.with_steps().into_iter().map(|one| &one.compiled) {
        let mut outline = Outline::new(compiled);
        for stretch in compiled
            .request
            .messages
            .iter()
            .flat_map(|message| message.texts())
            .flat_map(|text| outline.stretches(text))
        {
            if let Owner::ContextItem(index) = stretch.owner {
                let piece = &compiled.manifest.pieces[index];
                texts
                    .entry((&*piece.source, piece.locator.as_deref().unwrap_or_default()))
                    .or_insert(stretch.text);
            }
        }
    }
    texts
}

/// `reply`, with ids that start with `prefix`.
pub(super) fn whole(t: Lang, prefix: &str, reply: &Reply) -> Markup {
    let label = |Citation { source, locator, .. }: &Citation| format!("[{source}#{locator}]");
    let (labels, texts) = (Vec::from_iter(reply.citations.iter().map(label)), sent(reply));
    let opener = |index: usize| {
        html! {
            button.cite popovertarget={ "cited-" (prefix) "-" (index) }
            { (labels[index]) }
        }
    };
    let text =
        reply.output.as_ref().map_or_else(|| reply.text.clone(), |output| format!("{output:#}"));
    // A citation that is spelt in another way is only in the list below.
    let mut mentions = Vec::from_iter(
        labels
            .iter()
            .enumerate()
            .flat_map(|(index, label)| text.match_indices(label).map(move |(at, _)| (at, index))),
    );
    mentions.sort_unstable();
    let (mut runs, mut done) = (Vec::new(), 0);
    for (at, index) in mentions {
        if at >= done {
            runs.push((&text[done..at], index));
            done = at + labels[index].len();
        }
    }
    let usage = reply.bill.usage;
    html! {
        div.reply {
            div.said {
                @for (before, index) in runs { (before) (opener(index)) }
                (text[done..])
                @for call in &reply.message.tool_calls {
                    div.call { (call.function.name) "(" (call.function.arguments) ")" }
                }
            }
            @if !labels.is_empty() {
                p.cites { span.quiet { (t.of("Cites", "引用")) } @for index in 0..labels.len() { (opener(index)) } }
            }
            @for (index, one) in reply.citations.iter().enumerate() {
                div.cited popover id={ "cited-" (prefix) "-" (index) } {
                    p.quiet {
                        (t.of("As it was sent, in the section ", "发送时的原文，所在部分：")) b { (one.section) }
                    }
                    div.said { (texts.get(&(&*one.source, &*one.locator)).copied().unwrap_or(&labels[index])) }
                }
            }
            (diagnostics(&reply.warnings))
            (facts(&[
                (t.of("Tokens in", "输入词元"), format_count(usage.prompt_tokens)),
                (t.of("Tokens out", "输出词元"), format_count(usage.completion_tokens)),
                (t.of("Cost", "费用"), cost(reply.bill.cost)),
            ]))
            @if let Some(id) = &reply.id {
                p {
                    a href={ "/calls/" (id) }
                    target="_blank" { (t.of("The record of this call", "查看此次调用的记录")) " ↗" }
                }
            }
        }
    }
}
