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
    is_filtered: bool,
}

impl Offer {
    /// Whether a line of a table's title stays out. With several cells it may be a row of some other
    /// table, which `where` never got to test.
    pub(crate) fn withholds(&self, title_cells: &[String]) -> bool {
        self.is_filtered && title_cells.len() > 1
    }
}

/// Reads the files of one section, and reports every one that is refused.
pub(crate) fn offers<'a>(
    plan: &Plan,
    files: &Files,
    named: impl Iterator<Item = (&'a Attachment, &'a str)>,
    scope: &Scope<'_>,
    context: &Context<'_>,
) -> Result<Vec<Offer>, Error> {
    let fields = files.filter.iter().flat_map(|filter| &filter.fields);
    let columns: Vec<String> = fields.map(|field| field.path[0].clone()).collect();
    let grain = if files.filter.is_some() { Grain::Records(&columns) } else { Grain::Size };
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
        Ok(Offer { source, eligible, is_filtered: files.filter.is_some() })
    };
    Error::gather(named.map(offer))
}
