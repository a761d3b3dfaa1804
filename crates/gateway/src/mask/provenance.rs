//! Divides the texts of a forwarded request into the trusted and the untrusted ones.

use std::sync::Arc;

use cuecard_guard::{Provenance, TextSource};

use super::item_locator;
use super::strings::{self, Author, Visited};
use crate::body::Body;

/// Returns the texts of the request `body`, which must be one that has been masked without an error.
pub(crate) fn provenance(body: &[u8]) -> Provenance {
    let mut provenance = Provenance::default();
    for (key, field) in Body::split(body).iter().flat_map(|body| &body.fields) {
        let name = Arc::<str>::from(key.as_str());
        for (index, item) in field.items.iter().enumerate() {
            let add = |Visited { text, author, argument, is_repeat, .. }: Visited<'_>| {
                match author {
                    Author::Application | Author::User => provenance.add_trusted(text),
                    Author::Tool if !is_repeat => {
                        let source = TextSource {
                            section: name.clone(),
                            name: name.clone(),
                            locator: Some(item_locator(index)),
                        };
                        provenance.add_untrusted(text, source);
                    }
                    Author::Model if !argument.is_empty() => provenance.add_arguments(text),
                    Author::Tool | Author::Model => {}
                }
                None
            };
            drop(strings::visit(key, item, add));
        }
    }
    provenance
}
