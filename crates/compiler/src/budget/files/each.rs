//! `each`: a chunk as the messages that the section's own templates make of it.

use cuecard_core::{Code, Diagnostic, Item, Role};

use super::FileSupply;
use super::shelf::{Form, Line, Shelf};
use crate::guard::{Marks, Piecewise};
use crate::ir::Fencing;
use crate::template::Rows;

impl FileSupply<'_> {
    /// The role of each template.
    pub(super) fn roles(&self) -> impl DoubleEndedIterator<Item = Role> {
        self.files.each.iter().map(|(role, _)| role.unwrap_or(self.plan.role))
    }

    /// The chunk's messages, if they are within `limit` tokens.
    pub(super) fn turns(
        &self,
        shelf: &Shelf<'_>,
        chunk: u32,
        limit: usize,
    ) -> Result<Option<Line>, Diagnostic> {
        let (counter, source) = (self.meter.counter, shelf.offer.source());
        let row = Rows::to_print(&shelf.offer.parsed).value(chunk as usize);
        let (mut turns, mut fencing, mut tokens, mut marks) =
            (Vec::new(), Fencing::None, 0, Marks::default());
        let cells =
            if let Item::Row(row) = source.item(chunk as usize) { Some(row.whole()) } else { None };
        // A template prints the chunk without its file's name and its neighbours. Whatever is masked
        // with their help here is then masked all through the request.
        shelf.name();
        if let item @ (Item::Passage(_) | Item::Json(_)) = source.item(chunk as usize)
            && self.meter.could_fit(&item.text(), limit)
        {
            Piecewise { parsed: &shelf.offer.parsed, index: chunk as usize }
                .redact(&item.text(), &shelf.sentry);
        }
        // The budget pays for the message that the section opens, and takes it for the section's role.
        let mut before = self.taken.last().and(self.roles().next_back()).unwrap_or(self.plan.role);
        for (role, (_, template)) in self.roles().zip(&self.files.each) {
            let text = template.render_row(self.stock.scope, Some(&row)).map_err(|error| {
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
            if !self.meter.could_fit(&text.plain(), limit) {
                return Ok(None);
            }
            let sealed = text.seal(self.meter, cells);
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
            fencing = fencing.max(sealed.fencing);
            marks.absorb(sealed.marks.of_input(None));
            turns.push((role, sealed.text));
        }
        Ok(Some(Line { form: Form::Turns(turns, fencing), tokens, cut: None, marks }))
    }
}
