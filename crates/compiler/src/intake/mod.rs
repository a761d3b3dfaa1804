//! The third stage: a section's attachments are named, read, routed and filtered.

mod filter;
mod names;

use std::sync::Arc;

use cuecard_core::{Body, Diagnostic, Error, Role, Source};
use cuecard_intake::{Grain, route};

pub(crate) use self::names::SourceNames;
use crate::compile::Context;
use crate::inputs::Attachment;
use crate::load::section::{Files, Plan};
use crate::render::Scope;

/// A source, and those of its chunks that may be sent.
pub(crate) struct Offer {
    pub(crate) source: Arc<Source>,
    /// Indexes, rising.
    pub(crate) eligible: Vec<u32>,
}

/// Reads the files of one section, and reports every one that is refused.
pub(crate) fn offers<'a>(
    (plan, files): (&Plan, &Files),
    named: impl Iterator<Item = (&'a Attachment, &'a str)>,
    scope: &Scope<'_>,
    context: &Context<'_>,
) -> Result<Vec<Offer>, Error> {
    let grain = if files.filter.is_some() { Grain::Records } else { Grain::Size };
    let model = context.counter.model();
    let offer = |(attachment, name): (&Attachment, &str)| {
        let source = (context.read)(attachment, name, grain)?;
        route(&source.media_type, model).require(name, model)?;
        if matches!(source.body, Body::Image(_)) && plan.role != Role::User {
            let message = format!("{name} is an image, which a {} message cannot hold", plan.role);
            let hint = format!("give the section `{}` the role `user`", plan.id);
            return Err(Diagnostic::error("unsupported-media", message)
                .hint(hint)
                .at(plan.site.start()));
        }
        let eligible = match &files.filter {
            Some(condition) => filter::passing(&source, condition, scope)?,
            None => (0..source.len() as u32).collect(),
        };
        Ok(Offer { source, eligible })
    };
    Error::gather(named.map(offer))
}
