//! Reads a history, and refuses one that a provider would refuse or that forges a role.

use std::borrow::Cow;

use base64::Engine as _;
use cuecard_core::{Code, Content, Diagnostic, ImageUrl, Message, Part, Role, format_list};
use cuecard_intake::route;

use crate::env::Context;
use crate::index::Reading;
use crate::ir::{Attachment, Trust, data_url, image_detail};
use crate::load::InputDeclaration;
use crate::load::messages::{KEYS, turn_error};

/// `turns` if they are sound, with each image prepared as an attached one is.
pub(super) fn check<'a>(
    input: &InputDeclaration,
    mut turns: Cow<'a, [Message]>,
    context: &Context<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Cow<'a, [Message]>, Diagnostic> {
    check_pairs(&input.name, &turns)?;
    for index in 0..turns.len() {
        let (turn, turn_error) =
            (&turns[index], |code, what: &str| turn_error(code, &input.name, index, what));
        if turn.role == Role::System && input.trust != Trust::Trusted {
            return Err(turn_error(
                Code::HistorySystem,
                "untrusted history may not hold a system message",
            )
            .hint("move it into the prompt, or declare the input `trusted: true`"));
        }
        if turn.content.is_none() && turn.tool_calls.is_empty() {
            return Err(turn_error(Code::InputType, "it has no `content`"));
        }
        let replayed = turn.provider_data.iter().flat_map(|data| data.keys());
        if let Some(key) = replayed.into_iter().find(|key| KEYS.contains(&key.as_str())) {
            return Err(turn_error(
                Code::InputType,
                &format!("`provider_data` may not set `{key}`"),
            ));
        }
        if turn.parts().iter().any(|part| matches!(part, Part::ImageUrl { .. })) {
            if turn.role != Role::User {
                return Err(turn_error(Code::InputType, "only a user's turn can hold an image"));
            }
            let name = format!("the image in turn {} of `{}`", index + 1, input.name);
            if let Some(Content::Parts(parts)) = &mut turns.to_mut()[index].content {
                for part in parts {
                    if let Part::ImageUrl { image_url } = part {
                        prepare(image_url, &name, context, warnings)?;
                    }
                }
            }
        }
    }
    Ok(turns)
}

/// Each call is answered straight after it, and each result answers a call.
fn check_pairs(input: &str, turns: &[Message]) -> Result<(), Diagnostic> {
    let broken = |index, what: String| {
        turn_error(Code::HistoryToolPair, input, index, &what)
            .hint("keep a tool call and all its results together")
    };
    let unanswered = |index, id| broken(index, format!("the tool call `{id}` has no result"));
    let (mut waiting, mut caller) = (Vec::new(), 0);
    for (index, turn) in turns.iter().enumerate() {
        if turn.role != Role::Assistant && !turn.tool_calls.is_empty() {
            return Err(broken(index, format!("a {} message cannot call tools", turn.role)));
        }
        if turn.role == Role::Tool {
            let call = waiting.iter().position(|&id| Some(id) == turn.tool_call_id.as_ref());
            waiting.remove(
                call.ok_or_else(|| broken(index, "its `tool_call_id` answers no call".into()))?,
            );
        } else if let Some(id) = waiting.first() {
            return Err(unanswered(caller, *id));
        } else {
            (waiting, caller) = (turn.tool_calls.iter().map(|call| &call.id).collect(), index);
        }
    }
    waiting.first().map_or(Ok(()), |id| Err(unanswered(caller, *id)))
}

fn prepare(
    image: &mut ImageUrl,
    name: &str,
    context: &Context<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let model = context.counter.model();
    route("image/png", model).require(name, model)?;
    // The provider's own choice of detail has no bound on its cost.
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
        // An image at an address is counted at the most that it can cost.
        ("http" | "https", _) => return Ok(()),
        ("data", Some(data)) => data,
        _ => {
            let message = format!("{name} is neither at a web address nor in a `data:` URL");
            return Err(Diagnostic::error(Code::InputType, message)
                .hint("write it as data:image/jpeg;base64,…"));
        }
    };
    let bytes = base64::prelude::BASE64_STANDARD.decode(data).map_err(|error| {
        Diagnostic::error(Code::ImageDamaged, format!("{name} is not base64: {error}"))
    })?;
    let file = Attachment::bytes(name, bytes).media_type(media_type);
    for parsed in context.world.read(&[(&file, name)], Reading::PLAIN) {
        let source = &parsed?.source;
        let given = source.image().ok_or_else(|| {
            Diagnostic::error(Code::InputType, format!("{name} is {}", source.media_type))
        })?;
        let size = context
            .counter
            .image_size(given.width, given.height, usize::MAX)
            .unwrap_or((given.width, given.height));
        let picture = context.world.picture(source, given, size)?;
        (image.url, image.size) = (data_url(&picture), Some(size));
        if !picture.changes.is_empty() {
            warnings.push(Diagnostic::warning(
                Code::ImageChanged,
                format!("{name}: {}", format_list(&picture.changes)),
            ));
        }
    }
    Ok(())
}
