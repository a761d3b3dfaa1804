//! Renders a compiled request in a playground pane.

use std::collections::BTreeSet;

use cuecard::inputs::{Content, ImageUrl, Part};
use cuecard::manifest::{Outline, Owner};
use cuecard::prompt::Preview;
use cuecard::{Compiled, Message};
use cuecard_api::operations;
use cuecard_core::{format_cost, format_count};
use maud::{Markup, html};
use serde_json::{Value, json};

use crate::console::charts::colour;
use crate::console::lang::{Lang, localize};
use crate::console::manifest::{self, Manifest, action_label};
use crate::error::ApiError;

/// Larger images are not embedded, because the preview is sent again on every keystroke.
const IMAGE_BYTES: usize = 400 << 10;

/// Renders each part of the pane `side`, keyed by name. For a prompt that splits, shows the request at `index`
/// and the findings of all requests.
pub(super) fn parts(
    t: Lang,
    side: char,
    preview: &Preview,
    index: usize,
) -> Result<Value, ApiError> {
    let compiled = preview.requests.get(index).unwrap_or(&preview.requests[0]);
    let mut found: Vec<_> = preview
        .requests
        .iter()
        .flat_map(|request| &request.manifest.findings)
        .map(|finding| json!(finding))
        .collect();
    let mut seen = BTreeSet::new();
    found.retain(|finding| seen.insert(finding.to_string()));
    let findings: Vec<_> = operations::deserialize(found.into())?;
    let manifest: Manifest = operations::deserialize(json!(compiled.manifest))?;
    let mut writer =
        Writer { t, side, compiled, outline: Outline::new(compiled), shown: BTreeSet::new() };
    let request = writer.request();
    let linked = |index| writer.shown.contains(&index).then(|| format!("{side}-piece-{index}"));
    let counted = |part: Markup, count: usize| json!({"html": part.into_string(), "count": count});
    Ok(json!({
        "summary": counted(summary(t, compiled, preview.cost, &manifest), 0),
        "request": counted(request, 0),
        "pieces": counted(manifest::pieces(t, &manifest, &linked), 0),
        "findings": counted(manifest::findings(t, &findings), findings.len()),
    }))
}

fn summary(t: Lang, compiled: &Compiled, cost: Option<[f64; 2]>, manifest: &Manifest) -> Markup {
    let tokens = &compiled.manifest.tokens;
    let available = format_count(tokens.available());
    let estimated: Vec<_> = tokens.estimated.iter().map(|share| share.describe()).collect();
    html! {
        div.totals {
            p {
                strong { (format_count(tokens.used)) } " " (localize!(t, "of {available} tokens", "/ {available} 词元"))
                @if !tokens.exact { " " abbr.quiet title=(estimated.join(", ")) { (t.of("with estimates", "含估算")) } }
                @if let Some(cuecard::manifest::SplitPosition { number, of }) = compiled.manifest.split.filter(|split| split.of > 1) {
                    select.portion aria-label=(t.of("Which request", "第几个请求")) {
                        @for other in 1..=of {
                            option selected[other == number] {
                                (localize!(t, "Request {other} of {of}", "第 {other} 个请求，共 {of} 个"))
                            }
                        }
                    }
                }
            }
            p {
                span.quiet { (compiled.manifest.model) }
                @if let Some([least, most]) = cost.map(|both| both.map(format_cost)) {
                    " " b { (least) } " " span.quiet { (localize!(t, "to {most} with the reply", "至 {most}（含回复）")) }
                }
            }
        }
        (manifest::window(t, manifest))
    }
}

struct Writer<'a> {
    t: Lang,
    side: char,
    compiled: &'a Compiled,
    outline: Outline,
    /// The indexes of the context items that have been rendered.
    shown: BTreeSet<usize>,
}

impl Writer<'_> {
    fn request(&mut self) -> Markup {
        let t = self.t;
        let request = &self.compiled.request;
        let messages = request.chat_messages();
        // Collapse a long history, which would otherwise push the latest message out of view.
        let history = 1..messages.len().saturating_sub(3);
        let folded = if history.len() > 2 { history } else { 0..0 };
        let count = folded.len();
        let mut rest = request.parameters().clone();
        let tools = Vec::from_iter(request.tools());
        if !tools.is_empty() {
            rest.insert("tools".into(), json!(tools));
        }
        let [before, middle, after] = [0..folded.start, folded.clone(), folded.end..messages.len()]
            .map(|range| html! { @for message in &messages[range] { (self.message(message)) } });
        let has_findings = self
            .compiled
            .manifest
            .findings
            .iter()
            .any(|finding| finding.locator.as_ref().is_some_and(|at| at.starts_with("turn:")));
        html! {
            (before)
            @if count > 0 {
                details.fold data-key="turns" open[has_findings] {
                    summary { (localize!(t, "{count} more messages", "另有 {count} 条消息")) }
                    (middle)
                }
            }
            (after)
            @if !rest.is_empty() {
                details.fold data-key="fields" {
                    summary { (t.of("Parameters, tools and format", "参数、工具和格式")) }
                    pre.pad { (format!("{:#}", json!(rest))) }
                }
            }
        }
    }

    fn message(&mut self, message: &Message) -> Markup {
        html! {
            article.message {
                h3 { (message.role) }
                div.said {
                    @if let Some(Content::Text(text)) = &message.content { (self.text(text)) }
                    @for part in message.parts() {
                        @match part {
                            Part::Text { text } => (self.text(text)),
                            Part::ImageUrl { image_url } => (image(self.t, image_url)),
                        }
                    }
                    @for call in &message.tool_calls {
                        div.call { (call.function.name) "(" (self.highlight_findings(&call.function.arguments)) ")" }
                    }
                }
            }
        }
    }

    fn text(&mut self, text: &str) -> Markup {
        let manifest = &self.compiled.manifest;
        html! {
            @for stretch in self.outline.stretches(text) {
                @match stretch.owner {
                    Owner::ContextItem(index) => {
                        @let piece = &manifest.pieces[index];
                        @let id = self.shown.insert(index).then(|| format!("{}-piece-{index}", self.side));
                        @let section = manifest.sections.iter().position(|section| section.id == piece.section);
                        @let (label, rest) = stretch.text.split_at(label_bytes(stretch.text));
                        div.piece.(colour(section.unwrap_or(0))) id=[id] tabindex="-1" {
                            span.label { (self.highlight_findings(label)) }
                            (self.highlight_findings(rest))
                        }
                    },
                    Owner::Marker => div.marker { (stretch.text) },
                    Owner::Fenced => div.fenced { (self.highlight_findings(stretch.text)) },
                    Owner::Message => div { (self.highlight_findings(stretch.text)) },
                }
            }
        }
    }

    fn highlight_findings(&self, text: &str) -> Markup {
        html! {
            @for (run, finding) in self.outline.runs(text) {
                @match finding {
                    Some((kind, action)) => {
                        @let (tone, label) = action_label(self.t, *action);
                        mark.(tone) data-finding={ (kind) " · " (label) } { (run) }
                    },
                    None => (run),
                }
            }
        }
    }
}

/// Returns the length of the `[source#locator]` label that starts `text`. A locator can itself contain `]`.
fn label_bytes(text: &str) -> usize {
    text.match_indices(']')
        .map(|(at, _)| at + 1)
        .find(|&end| text[end..].starts_with([' ', '\n']))
        .unwrap_or(0)
}

/// Renders an image. An image given by URL is not fetched.
fn image(t: Lang, ImageUrl { url, size, .. }: &ImageUrl) -> Markup {
    html! {
        figure {
            @if url.starts_with("data:image/") && url.len() <= IMAGE_BYTES {
                img src=(url) alt=(t.of("The image as it is sent", "实际发送的图片"));
            }
            figcaption.quiet {
                (t.of("image", "图片")) @if let Some((width, height)) = size { " " (width) "×" (height) }
            }
        }
    }
}
