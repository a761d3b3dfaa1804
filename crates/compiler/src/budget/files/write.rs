//! Puts what a section of files has taken into the draft.

use cuecard_core::ImageUrl;

use super::shelf::{Form, Shelf};
use super::{FileSupply, Taken};
use crate::emit::Draft;
use crate::guard::Marks;
use crate::ir::{data_url, image_detail};
use crate::load::Arrange;

impl FileSupply<'_> {
    pub(super) fn write_all(&self, draft: &mut Draft) {
        let mut arranged: Vec<&Taken> = self.taken.iter().collect();
        match self.files.arrange {
            Arrange::Source => arranged.sort_by_key(|taken| taken.id),
            Arrange::Rank => {}
            Arrange::ReverseRank => arranged.reverse(),
        }
        let (role, mut separator) = (self.plan.role, &*self.plan.separator);
        let mut unwritten: Vec<usize> = self.shelves.iter().map(|shelf| shelf.taken).collect();
        for run in arranged.chunk_by(|a, b| a.id.0 == b.id.0) {
            let index = run[0].id.0 as usize;
            let shelf = &self.shelves[index];
            self.write_run(shelf, run, separator, draft);
            unwritten[index] -= run.len();
            // Outside the fence, where the source cannot forge them.
            if unwritten[index] == 0 {
                shelf.notes(shelf.taken).iter().for_each(|note| draft.text(role, "\n", note));
            }
            separator = if self.files.each.is_empty() { "\n\n" } else { separator };
        }
        if self.files_note_tokens(self.open) > 0 {
            draft.text(role, "\n", &self.meter.locale.partial_files(self.open, self.offering));
        }
        if let Some((text, _)) = &self.statistics {
            draft.text(role, if self.taken.is_empty() { separator } else { "\n" }, text);
        }
    }

    /// Writes chunks of one source that follow each other, in one fence.
    fn write_run(&self, shelf: &Shelf<'_>, run: &[&Taken], separator: &str, draft: &mut Draft) {
        let (role, mut content, mut image) = (self.plan.role, String::new(), None);
        let block = |taken: &&Taken| shelf.offer.source().block_of(taken.id.1 as usize);
        for rows in run.chunk_by(|a, b| block(a) == block(b)) {
            content.extend(
                shelf
                    .head(block(&rows[0]), usize::MAX, &mut Marks::default())
                    .map(|(head, _)| head),
            );
            for taken in rows {
                match &taken.line.form {
                    Form::Text(text) => content += text,
                    Form::Image { label, size, picture } => {
                        content += label;
                        let url = picture.as_ref().map(data_url).unwrap_or_default();
                        image = Some(ImageUrl {
                            url,
                            detail: image_detail(self.meter.counter.model()),
                            size: Some(*size),
                        });
                    }
                    Form::Turns(turns, _) => {
                        turns.iter().for_each(|(role, text)| draft.text(*role, separator, text));
                    }
                }
            }
        }
        if !self.files.each.is_empty() {
            return;
        }
        let fence = shelf.fence(&content);
        match &fence {
            Some(fence) => draft.text(role, separator, &format!("{}\n{content}", fence.open)),
            None => draft.text(role, separator, content.strip_suffix('\n').unwrap_or(&content)),
        }
        if let Some(image) = image {
            draft.image(role, image);
        }
        if let Some(fence) = fence {
            draft.text(role, "", &fence.close);
        }
    }
}
