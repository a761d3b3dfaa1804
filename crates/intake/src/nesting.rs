//! Places the blocks of an inner document, such as an attachment or a chapter, in the document that
//! contains it.

use std::sync::Arc;

use cuecard_core::{Locator, SourceBlock};

/// Puts `outer` before the locator of every chunk in `blocks`.
pub(crate) fn nest(blocks: &mut [SourceBlock], outer: &Locator) {
    let within = |inner: &Locator| match inner {
        Locator::Document => outer.clone(),
        // `stats` finds the list that a record is in from its path.
        Locator::Path(path) => Locator::Path(format!("{outer}/{path}")),
        _ => outer.clone().join(inner.clone()),
    };
    for block in blocks {
        match block {
            SourceBlock::Passages(passages) | SourceBlock::Json(passages) => {
                for passage in passages {
                    passage.locator = within(&passage.locator);
                    passage.line = None;
                }
            }
            SourceBlock::Table(table) => {
                table.locator = Some(within(table.locator.as_ref().unwrap_or(&Locator::Document)));
                for (_, locator) in &mut table.continuations {
                    *locator = within(locator);
                }
            }
            SourceBlock::Image(image) => image.locator = within(&image.locator),
            SourceBlock::Excerpts(_) => {}
        }
    }
}

/// Puts `heading` before the headings of every chunk in `blocks`.
#[cfg_attr(not(feature = "email"), expect(dead_code, reason = "only e-mails add headings"))]
pub(crate) fn put_under_heading(blocks: &mut [SourceBlock], heading: &Arc<str>) {
    for block in blocks {
        match block {
            SourceBlock::Passages(passages) => {
                passages.iter_mut().for_each(|passage| passage.headings.insert(0, heading.clone()));
            }
            SourceBlock::Table(table) => table.headings.insert(0, heading.clone()),
            _ => {}
        }
    }
}
