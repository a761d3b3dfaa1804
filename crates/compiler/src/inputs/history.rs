//! Validates a chat history. Rejects one that forges a role or that a provider would not accept.

use crate::env::ImageRequest;
use std::borrow::Cow;

use base64::Engine as _;
use cuecard_core::conversation::{BlockKind, Message};
use cuecard_core::{Code, Diagnostic, ImageUrl, Role, format_list};
use cuecard_intake::route;

use super::unknown_fields;
use crate::env::Context;
use crate::index::ReadOptions;
use crate::ir::{Attachment, Trust, data_url, image_detail};
use crate::load::InputDeclaration;
use crate::load::messages::turn_error;

/// Validates `turns`, and prepares each image in the same way as an attached file.
pub(super) fn check<'a>(
    input: &InputDeclaration,
    mut turns: Cow<'a, [Message]>,
    context: &Context<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Cow<'a, [Message]>, Diagnostic> {
    warnings.extend(unknown_fields::remove(&input.name, &mut turns)?);
    check_pairs(&input.name, &turns)?;
    for index in 0..turns.len() {
        let turn = &turns[index];
        let turn_error = |code, what: &str| turn_error(code, &input.name, index, what);
        if turn.role == Role::System && input.trust != Trust::Trusted {
            return Err(turn_error(
                Code::HistorySystem,
                "untrusted history may not contain a system message",
            )
            .hint("move it into the prompt, or declare the input `trusted: true`"));
        }
        if turn.as_plain_text().is_some() {
            continue;
        }
        if turn.content().next().is_none() && !turn.extra.notation.is_structured {
            return Err(turn_error(Code::InputType, "it has no `content`"));
        }
        if turn.images().next().is_some() {
            if turn.role != Role::User {
                return Err(turn_error(Code::InputType, "only a user turn can contain an image"));
            }
            let name = format!("the image in turn {} of `{}`", index + 1, input.name);
            for block in &mut turns.to_mut()[index].blocks {
                if let BlockKind::Image(image) = &mut block.kind {
                    prepare(image, &name, context, warnings)?;
                }
            }
        }
    }
    Ok(turns)
}

/// Checks that each tool call is followed directly by its result, and that each result has a call.
fn check_pairs(input: &str, turns: &[Message]) -> Result<(), Diagnostic> {
    let pair_error = |index, what: String| {
        turn_error(Code::HistoryToolPair, input, index, &what)
            .hint("keep a tool call and all its results together")
    };
    let unanswered = |index, id| pair_error(index, format!("the tool call `{id}` has no result"));
    let mut unanswered_ids = Vec::new();
    let mut calling_turn = 0;
    for (index, turn) in turns.iter().enumerate() {
        if turn.role != Role::Assistant && turn.tool_calls().next().is_some() {
            return Err(pair_error(index, format!("a {} message cannot call tools", turn.role)));
        }
        if turn.role == Role::Tool {
            let answered = turn.tool_result().map(|result| &result.call_id);
            let call = unanswered_ids.iter().position(|&id| Some(id) == answered);
            let Some(call) = call else {
                return Err(pair_error(index, "its `tool_call_id` matches no tool call".into()));
            };
            unanswered_ids.remove(call);
        } else if let Some(id) = unanswered_ids.first() {
            return Err(unanswered(calling_turn, *id));
        } else {
            unanswered_ids.extend(turn.tool_calls().map(|call| &call.id));
            calling_turn = index;
        }
    }
    unanswered_ids.first().map_or(Ok(()), |id| Err(unanswered(calling_turn, *id)))
}

/// Sets the detail level of `image`, and resizes it for the model if it is a `data:` URL.
fn prepare(
    image: &mut ImageUrl,
    name: &str,
    context: &Context<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let model = context.counter.model();
    route("image/png", model).require(name, model)?;
    // If the provider chooses the detail level, the cost has no upper bound.
    match image.detail.as_deref() {
        Some("low" | "high") => {}
        None | Some("auto") => image.detail = image_detail(model),
        Some("original") => {
            image.detail = image_detail(model);
            warnings.push(Diagnostic::warning(
                Code::ImageChanged,
                format!(
                    "{name} is sent in `high` detail, since `original` has no bound on its cost"
                ),
            ));
        }
        Some(other) => {
            let message = format!("{name} has the detail `{other}`; use `low` or `high`");
            return Err(Diagnostic::error(Code::InputType, message));
        }
    }
    let url = image.url.trim_start();
    let (scheme, rest) = url.split_once(':').unwrap_or_default();
    let (media_type, data) = match (scheme.to_ascii_lowercase().as_str(), rest.split_once(',')) {
        // A remote image is counted at its maximum possible cost.
        ("http" | "https", _) => return Ok(()),
        ("data", Some(data)) => data,
        _ => {
            let message = format!("{name} is neither an HTTP URL nor a `data:` URL");
            return Err(Diagnostic::error(Code::InputType, message)
                .hint("write it as data:image/jpeg;base64,…"));
        }
    };
    let bytes = base64::prelude::BASE64_STANDARD.decode(data).map_err(|error| {
        Diagnostic::error(Code::ImageDamaged, format!("{name} is not base64: {error}"))
    })?;
    let file = Attachment::bytes(name, bytes).media_type(media_type);
    for indexed in context.environment.read(&[(&file, name)], ReadOptions::PLAIN) {
        let source = &indexed?.source;
        let original = source.image().ok_or_else(|| {
            Diagnostic::error(Code::InputType, format!("{name} is {}", source.media_type))
        })?;
        let size = context
            .counter
            .image_size(original.width, original.height, usize::MAX)
            .unwrap_or((original.width, original.height));
        let prepared = context
            .environment
            .prepare_images(&[ImageRequest { source, image: original, size }])?
            .remove(0);
        image.url = data_url(&prepared);
        image.size = Some(size);
        if !prepared.changes.is_empty() {
            warnings.push(Diagnostic::warning(
                Code::ImageChanged,
                format!("{name}: {}", format_list(&prepared.changes)),
            ));
        }
    }
    Ok(())
}
