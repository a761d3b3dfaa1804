//! `each`: a chunk as the messages that the section's own templates make of it.

use cuecard_core::{Code, Diagnostic, Item, Role};

use super::FilePacker;
use super::formatter::{ChunkContent, FormattedChunk, SourceFormatter};
use crate::guard::{ChunkRef, ScanResult};
use crate::ir::Delimiting;
use crate::template::Rows;

impl FilePacker<'_> {
    /// The role of each template.
    pub(super) fn roles(&self) -> impl DoubleEndedIterator<Item = Role> {
        self.files.each.iter().map(|(role, _)| role.unwrap_or(self.plan.role))
    }

    /// The chunk's messages, if they are within `limit` tokens.
    pub(super) fn turns(
        &self,
        formatter: &SourceFormatter<'_>,
        chunk: u32,
        limit: usize,
    ) -> Result<Option<FormattedChunk>, Diagnostic> {
        let (counter, source) = (self.context.counter, formatter.filtered.source());
        let row = Rows::to_print(&formatter.filtered.parsed).value(chunk as usize);
        let (mut turns, mut delimiting, mut tokens, mut scan_result) =
            (Vec::new(), Delimiting::None, 0, ScanResult::default());
        let cells =
            if let Item::Row(row) = source.item(chunk as usize) { Some(row.whole()) } else { None };
        // A template prints the chunk without its file's name and its neighbours. Whatever is masked
        // with their help here is then masked all through the request.
        formatter.name();
        if let item @ (Item::Passage(_) | Item::Json(_)) = source.item(chunk as usize)
            && self.context.could_fit(&item.text(), limit)
        {
            ChunkRef { parsed: &formatter.filtered.parsed, index: chunk as usize }
                .redact(&item.text(), &formatter.scanner);
        }
        // The budget pays for the message that the section opens, and takes it for the section's role.
        let mut before =
            self.included.last().and(self.roles().next_back()).unwrap_or(self.plan.role);
        for (role, (_, template)) in self.roles().zip(&self.files.each) {
            let text = template.render_row(self.candidates.scope, Some(&row)).map_err(|error| {
                let locator = source.item(chunk as usize).locator();
                Diagnostic {
                    message: format!("{}#{locator}: {}", source.name, error.message),
                    ..error
                }
            })?;
            if text.is_blank() && self.roles().any(|other| other != role) {
                let (name, locator) = (&source.name, source.item(chunk as usize).locator());
                let message =
                    format!("{name}#{locator}: `each` makes an empty {role} message of it");
                let hint =
                    "fill the row in, or leave it out with `where`, as in `row.answer != \"\"`";
                return Err(Diagnostic::error(Code::TemplateError, message)
                    .hint(hint)
                    .at(template.place()));
            }
            if !self.context.could_fit(&text.plain(), limit) {
                return Ok(None);
            }
            let sealed = text.sanitize(self.context, cells);
            tokens += if role == before {
                counter.text(&self.plan.separator)
            } else {
                counter.frame(role)
            };
            let Some(own) =
                limit.checked_sub(tokens).and_then(|left| counter.text_within(&sealed.text, left))
            else {
                return Ok(None);
            };
            (tokens, before) = (tokens + own, role);
            delimiting = delimiting.max(sealed.delimiting);
            scan_result.merge(sealed.scan_result.of_input(None));
            turns.push((role, sealed.text));
        }
        Ok(Some(FormattedChunk {
            content: ChunkContent::Turns(turns, delimiting),
            tokens,
            cut: None,
            scan_result,
        }))
    }
}
