//! Renders a model's response, with citations that open the cited text.

use std::collections::BTreeMap;

use cuecard::Reply;
use cuecard::manifest::{RequestAnnotator, SpanOrigin};
use cuecard::reply::Citation;
use cuecard_core::format_count;
use maud::{Markup, html};

use crate::console::lang::Lang;
use crate::console::widgets::{cost, definition_list, diagnostics};

/// Returns the text of each context item sent for `reply` or its steps, keyed by source and locator.
fn sent_texts(reply: &Reply) -> BTreeMap<(&str, &str), &str> {
    let mut texts = BTreeMap::new();
    for compiled in reply.with_steps().into_iter().map(|step| &step.compiled) {
        let mut outline = RequestAnnotator::new(compiled);
        let messages = compiled.request.messages();
        let message_texts = messages.iter().flat_map(|message| message.texts());
        for stretch in message_texts.flat_map(|text| outline.split_by_origin(text)) {
            if let SpanOrigin::ContextItem(index) = stretch.origin {
                let item = &compiled.manifest.pieces[index];
                texts
                    .entry((&*item.source, item.locator.as_deref().unwrap_or_default()))
                    .or_insert(stretch.text);
            }
        }
    }
    texts
}

/// Splits `text` wherever one of the citation `labels` occurs. Returns the text before each occurrence with the
/// index of its label, and the text after the last one.
fn split_at_citations<'a>(text: &'a str, labels: &[String]) -> (Vec<(&'a str, usize)>, &'a str) {
    let mut mentions = Vec::new();
    for (index, label) in labels.iter().enumerate() {
        mentions.extend(text.match_indices(label).map(|(offset, _)| (offset, index)));
    }
    mentions.sort_unstable();
    let mut segments = Vec::new();
    let mut consumed = 0;
    for (offset, index) in mentions {
        if offset >= consumed {
            segments.push((&text[consumed..offset], index));
            consumed = offset + labels[index].len();
        }
    }
    (segments, &text[consumed..])
}

/// Renders `reply`, with element IDs that start with `prefix`.
pub(super) fn render(lang: Lang, prefix: &str, reply: &Reply) -> Markup {
    let label = |Citation { source, locator, .. }: &Citation| format!("[{source}#{locator}]");
    let labels: Vec<_> = reply.citations.iter().map(label).collect();
    let texts = sent_texts(reply);
    let citation_button = |index: usize| {
        html! {
            button.cite popovertarget={ "cited-" (prefix) "-" (index) }
            { (labels[index]) }
        }
    };
    let text =
        reply.output.as_ref().map_or_else(|| reply.text.clone(), |output| format!("{output:#}"));
    // A citation that the model wrote in another form appears only in the list below the text.
    let (segments, tail) = split_at_citations(&text, &labels);
    let usage = reply.usage_summary.usage;
    html! {
        div.reply {
            div.message-text {
                @for (before, index) in segments { (before) (citation_button(index)) }
                (tail)
                @for call in &reply.message.tool_calls {
                    div.call { (call.function.name) "(" (call.function.arguments) ")" }
                }
            }
            @if !labels.is_empty() {
                p.cites { span.muted { (lang.pick("Cites", "引用")) } @for index in 0..labels.len() { (citation_button(index)) } }
            }
            @for (index, citation) in reply.citations.iter().enumerate() {
                div.cited popover id={ "cited-" (prefix) "-" (index) } {
                    p.muted {
                        (lang.pick("As it was sent, in the section ", "发送时的原文，所在部分：")) b { (citation.section) }
                    }
                    div.message-text { (texts.get(&(&*citation.source, &*citation.locator)).copied().unwrap_or(&labels[index])) }
                }
            }
            (diagnostics(&reply.warnings))
            (definition_list(&[
                (lang.pick("Tokens in", "输入词元"), format_count(usage.prompt_tokens)),
                (lang.pick("Tokens out", "输出词元"), format_count(usage.completion_tokens)),
                (lang.pick("Cost", "费用"), cost(reply.usage_summary.cost)),
            ]))
            @if let Some(id) = &reply.id {
                p {
                    a href={ "/calls/" (id) }
                    target="_blank" { (lang.pick("The record of this call", "查看此次调用的记录")) " ↗" }
                }
            }
        }
    }
}
