//! Renders a compiled request in a playground pane.

use std::collections::BTreeSet;

use cuecard::inputs::{Content, ImageUrl, Part};
use cuecard::manifest::{RequestAnnotator, SpanOrigin};
use cuecard::prompt::Preview;
use cuecard::{Compiled, Message};
use cuecard_api::operations;
use cuecard_core::{format_cost, format_count};
use maud::{Markup, html};
use serde_json::{Value, json};

use crate::console::charts::colour_class;
use crate::console::lang::{Lang, localize};
use crate::console::manifest::{self, Manifest, action_label};
use crate::error::ApiError;

/// Larger images are not embedded, because the preview is sent again on every keystroke.
const MAX_IMAGE_BYTES: usize = 400 << 10;

/// Renders each part of the pane `side`, keyed by name. For a prompt that splits, shows the request at `index`
/// and the findings of all requests.
pub(super) fn parts(
    lang: Lang,
    side: char,
    preview: &Preview,
    index: usize,
) -> Result<Value, ApiError> {
    let compiled = preview.requests.get(index).unwrap_or(&preview.requests[0]);
    let mut findings_json: Vec<_> = preview
        .requests
        .iter()
        .flat_map(|request| &request.manifest.findings)
        .map(|finding| json!(finding))
        .collect();
    let mut seen = BTreeSet::new();
    findings_json.retain(|finding| seen.insert(finding.to_string()));
    let findings: Vec<_> = operations::deserialize(findings_json.into())?;
    let manifest: Manifest = operations::deserialize(json!(compiled.manifest))?;
    let mut renderer = RequestRenderer {
        lang,
        side,
        compiled,
        outline: RequestAnnotator::new(compiled),
        rendered_items: BTreeSet::new(),
    };
    let request = renderer.request();
    let element_id =
        |index| renderer.rendered_items.contains(&index).then(|| format!("{side}-item-{index}"));
    let part_json =
        |part: Markup, count: usize| json!({"html": part.into_string(), "count": count});
    Ok(json!({
        "summary": part_json(summary(lang, compiled, preview.cost, &manifest), 0),
        "request": part_json(request, 0),
        "pieces": part_json(manifest::context_items(lang, &manifest, &element_id), 0),
        "findings": part_json(manifest::findings(lang, &findings), findings.len()),
    }))
}

/// Renders the token count, the cost and the context window usage. `cost` is the minimum and maximum in dollars.
fn summary(lang: Lang, compiled: &Compiled, cost: Option<[f64; 2]>, manifest: &Manifest) -> Markup {
    let tokens = &compiled.manifest.tokens;
    let available = format_count(tokens.available());
    let estimated: Vec<_> = tokens.estimated.iter().map(|share| share.describe()).collect();
    html! {
        div.totals {
            p {
                strong { (format_count(tokens.used)) } " " (localize!(lang, "of {available} tokens", "/ {available} 词元"))
                @if !tokens.exact { " " abbr.muted title=(estimated.join(", ")) { (lang.pick("with estimates", "含估算")) } }
                @if let Some(cuecard::manifest::SplitPosition { number, of }) = compiled.manifest.split.filter(|split| split.of > 1) {
                    select.request-picker aria-label=(lang.pick("Which request", "第几个请求")) {
                        @for position in 1..=of {
                            option selected[position == number] {
                                (localize!(lang, "Request {position} of {of}", "第 {position} 个请求，共 {of} 个"))
                            }
                        }
                    }
                }
            }
            p {
                span.muted { (compiled.manifest.model) }
                @if let Some([min_cost, max_cost]) = cost.map(|both| both.map(format_cost)) {
                    " " b { (min_cost) } " " span.muted { (localize!(lang, "to {max_cost} with the reply", "至 {max_cost}（含回复）")) }
                }
            }
        }
        (manifest::window_usage(lang, manifest))
    }
}

/// Renders a request's messages, colouring each context item by its section and highlighting the guard's findings.
struct RequestRenderer<'a> {
    lang: Lang,
    side: char,
    compiled: &'a Compiled,
    outline: RequestAnnotator,
    /// The indexes of the context items that have been rendered.
    rendered_items: BTreeSet<usize>,
}

impl RequestRenderer<'_> {
    /// Renders the messages, followed by the parameters and tools.
    fn request(&mut self) -> Markup {
        let lang = self.lang;
        let request = &self.compiled.request;
        let messages = request.chat_messages();
        // Collapse a long history, which would otherwise push the latest message out of view.
        let history = 1..messages.len().saturating_sub(3);
        let collapsed = if history.len() > 2 { history } else { 0..0 };
        let count = collapsed.len();
        let mut other_fields = request.parameters().clone();
        let tools = Vec::from_iter(request.tools());
        if !tools.is_empty() {
            other_fields.insert("tools".into(), json!(tools));
        }
        let [before, middle, after] =
            [0..collapsed.start, collapsed.clone(), collapsed.end..messages.len()].map(
                |range| html! { @for message in &messages[range] { (self.message(message)) } },
            );
        let has_findings = self
            .compiled
            .manifest
            .findings
            .iter()
            .any(|finding| finding.locator.as_ref().is_some_and(|at| at.starts_with("turn:")));
        html! {
            (before)
            @if count > 0 {
                details.collapsible data-key="turns" open[has_findings] {
                    summary { (localize!(lang, "{count} more messages", "另有 {count} 条消息")) }
                    (middle)
                }
            }
            (after)
            @if !other_fields.is_empty() {
                details.collapsible data-key="fields" {
                    summary { (lang.pick("Parameters, tools and format", "参数、工具和格式")) }
                    pre.pad { (format!("{:#}", json!(other_fields))) }
                }
            }
        }
    }

    fn message(&mut self, message: &Message) -> Markup {
        html! {
            article.message {
                h3 { (message.role) }
                div.message-text {
                    @if let Some(Content::Text(text)) = &message.content { (self.text(text)) }
                    @for part in message.parts() {
                        @match part {
                            Part::Text { text } => (self.text(text)),
                            Part::ImageUrl { image_url } => (image(self.lang, image_url)),
                        }
                    }
                    @for call in &message.tool_calls {
                        div.call { (call.function.name) "(" (self.highlight_findings(&call.function.arguments)) ")" }
                    }
                }
            }
        }
    }

    /// Renders a message's text, with each context item in its own element so that the manifest can link to it.
    fn text(&mut self, text: &str) -> Markup {
        let manifest = &self.compiled.manifest;
        html! {
            @for stretch in self.outline.split_by_origin(text) {
                @match stretch.origin {
                    SpanOrigin::ContextItem(index) => {
                        @let item = &manifest.pieces[index];
                        @let id = self.rendered_items.insert(index).then(|| format!("{}-item-{index}", self.side));
                        @let section = manifest.sections.iter().position(|section| section.id == item.section);
                        @let (label, rest) = stretch.text.split_at(label_length(stretch.text));
                        div.context-item.(colour_class(section.unwrap_or(0))) id=[id] tabindex="-1" {
                            span.label { (self.highlight_findings(label)) }
                            (self.highlight_findings(rest))
                        }
                    },
                    SpanOrigin::DelimiterTag => div.marker { (stretch.text) },
                    SpanOrigin::Delimited => div.fenced { (self.highlight_findings(stretch.text)) },
                    SpanOrigin::Message => div { (self.highlight_findings(stretch.text)) },
                }
            }
        }
    }

    fn highlight_findings(&self, text: &str) -> Markup {
        html! {
            @for (run, finding) in self.outline.split_by_finding(text) {
                @match finding {
                    Some((kind, action)) => {
                        @let (tone, label) = action_label(self.lang, *action);
                        mark.(tone) data-finding={ (kind) " · " (label) } { (run) }
                    },
                    None => (run),
                }
            }
        }
    }
}

/// Returns the length of the `[source#locator]` label that starts `text`. A locator can itself contain `]`.
fn label_length(text: &str) -> usize {
    text.match_indices(']')
        .map(|(at, _)| at + 1)
        .find(|&end| text[end..].starts_with([' ', '\n']))
        .unwrap_or(0)
}

/// Renders an image. An image given by URL is not fetched.
fn image(lang: Lang, ImageUrl { url, size, .. }: &ImageUrl) -> Markup {
    html! {
        figure {
            @if url.starts_with("data:image/") && url.len() <= MAX_IMAGE_BYTES {
                img src=(url) alt=(lang.pick("The image as it is sent", "实际发送的图片"));
            }
            figcaption.muted {
                (lang.pick("image", "图片")) @if let Some((width, height)) = size { " " (width) "×" (height) }
            }
        }
    }
}
