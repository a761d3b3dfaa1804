//! Renders a chunk as messages, using the section's `each` templates.

use cuecard_core::{Code, Diagnostic, Item, Role};

use super::FilePacker;
use super::formatter::{ChunkContent, FormattedChunk, SourceFormatter};
use crate::guard::{ChunkRef, ScanResult};
use crate::ir::Delimiting;
use crate::template::Rows;

impl FilePacker<'_> {
    /// Returns the role of each template.
    pub(super) fn roles(&self) -> impl DoubleEndedIterator<Item = Role> {
        self.files.each.iter().map(|(role, _)| role.unwrap_or(self.plan.role))
    }

    /// Renders the chunk's messages. Returns `None` if they exceed `limit` tokens.
    pub(super) fn turns(
        &self,
        formatter: &SourceFormatter<'_>,
        chunk: u32,
        limit: usize,
    ) -> Result<Option<FormattedChunk>, Diagnostic> {
        let counter = self.context.counter;
        let source = formatter.filtered.source();
        let row = Rows::for_printing(&formatter.filtered.indexed).value(chunk as usize);
        let mut turns = Vec::new();
        let mut delimiting = Delimiting::None;
        let mut tokens = 0;
        let mut scan_result = ScanResult::default();
        let cells =
            if let Item::Row(row) = source.item(chunk as usize) { Some(row.whole()) } else { None };
        // A template prints the chunk without its file name and its neighbors. Scan it with that
        // context first, so that whatever is found is masked throughout the request.
        formatter.name();
        if let item @ (Item::Passage(_) | Item::Json(_)) = source.item(chunk as usize)
            && self.context.could_fit(&item.text(), limit)
        {
            ChunkRef { indexed: &formatter.filtered.indexed, index: chunk as usize }
                .redact(&item.text(), &formatter.scanner);
        }
        // The caller has already counted the framing of the section's first message, assuming the
        // section's role.
        let mut previous_role = if self.included.is_empty() {
            self.plan.role
        } else {
            self.roles().next_back().unwrap_or(self.plan.role)
        };
        for (role, (_, template)) in self.roles().zip(&self.files.each) {
            let text = template.render_row(self.candidates.scope, Some(&row)).map_err(|error| {
                let locator = source.item(chunk as usize).locator();
                Diagnostic {
                    message: format!("{}#{locator}: {}", source.name, error.message),
                    ..error
                }
            })?;
            if text.is_blank() && self.roles().any(|other| other != role) {
                let name = &source.name;
                let locator = source.item(chunk as usize).locator();
                let message = format!(
                    "{name}#{locator}: `each` produces an empty {role} message for this row"
                );
                let hint =
                    "fill the row in, or leave it out with `where`, as in `row.answer != \"\"`";
                return Err(Diagnostic::error(Code::TemplateError, message)
                    .hint(hint)
                    .at(template.location()));
            }
            if !self.context.could_fit(&text.plain(), limit) {
                return Ok(None);
            }
            let sanitized = text.sanitize(self.context, cells);
            tokens += if role == previous_role {
                counter.text(&self.plan.separator)
            } else {
                counter.framing_tokens(role)
            };
            let Some(message_tokens) = limit
                .checked_sub(tokens)
                .and_then(|left| counter.text_within(&sanitized.text, left))
            else {
                return Ok(None);
            };
            tokens += message_tokens;
            previous_role = role;
            delimiting = delimiting.max(sanitized.delimiting);
            scan_result.merge(sanitized.scan_result.attributed_to(None));
            turns.push((role, sanitized.text));
        }
        Ok(Some(FormattedChunk {
            content: ChunkContent::Turns(turns, delimiting),
            tokens,
            truncation: None,
            scan_result,
        }))
    }
}
