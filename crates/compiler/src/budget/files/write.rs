//! Writes the selected chunks of a section of files to the draft.

use cuecard_core::ImageUrl;

use super::formatter::{ChunkContent, SourceFormatter};
use super::{FilePacker, Included};
use crate::emit::Draft;
use crate::guard::ScanResult;
use crate::ir::{data_url, image_detail};
use crate::load::Arrange;

impl FilePacker<'_> {
    /// Writes the included chunks, followed by the notes and the statistics.
    pub(super) fn write_all(&self, draft: &mut Draft) {
        let mut arranged: Vec<&Included> = self.included.iter().collect();
        match self.files.arrange {
            Arrange::Source => arranged.sort_by_key(|included| included.id),
            Arrange::Rank => {}
            Arrange::ReverseRank => arranged.reverse(),
        }
        let role = self.plan.role;
        let mut separator = &*self.plan.separator;
        let mut unwritten: Vec<usize> =
            self.formatters.iter().map(|formatter| formatter.included).collect();
        for run in arranged.chunk_by(|a, b| a.id.source == b.id.source) {
            let index = run[0].id.source();
            let formatter = &self.formatters[index];
            self.write_run(formatter, run, separator, draft);
            unwritten[index] -= run.len();
            // Notes go outside the delimiters, where the source cannot forge them.
            if unwritten[index] == 0 {
                for note in formatter.notes(formatter.included) {
                    draft.push_text(role, "\n", &note);
                }
            }
            if self.files.each.is_empty() {
                separator = "\n\n";
            }
        }
        if self.files_note_tokens(self.included_files) > 0 {
            draft.push_text(
                role,
                "\n",
                &self.context.locale.partial_files(self.included_files, self.candidate_files),
            );
        }
        if let Some(note) = &self.nothing_relevant_note {
            draft.push_text(role, separator, note);
        }
        if let Some((text, _)) = &self.statistics {
            draft.push_text(role, if self.included.is_empty() { separator } else { "\n" }, text);
        }
    }

    /// Writes consecutive chunks of one source inside a single pair of delimiters.
    fn write_run(
        &self,
        formatter: &SourceFormatter<'_>,
        run: &[&Included],
        separator: &str,
        draft: &mut Draft,
    ) {
        let role = self.plan.role;
        let mut content = String::new();
        // Each image is paired with the length of the content before it.
        let mut images = Vec::new();
        let block =
            |included: &&Included| formatter.filtered.source().block_of(included.id.chunk());
        for rows in run.chunk_by(|a, b| block(a) == block(b)) {
            if let Some((table_header, _)) =
                formatter.table_header(block(&rows[0]), usize::MAX, &mut ScanResult::default())
            {
                content += &table_header;
            }
            for included in rows {
                match &included.formatted.content {
                    ChunkContent::Text(text) => content += text,
                    ChunkContent::Image { label, size, prepared } => {
                        content += label;
                        let url = prepared.as_ref().map(data_url).unwrap_or_default();
                        let image = ImageUrl {
                            url,
                            detail: image_detail(self.context.counter.model()),
                            size: Some(*size),
                        };
                        images.push((content.len(), image));
                    }
                    ChunkContent::Turns(turns, _) => {
                        for (role, text) in turns {
                            draft.push_text(*role, separator, text);
                        }
                    }
                }
            }
        }
        if !self.files.each.is_empty() {
            return;
        }
        let delimiter = formatter.delimiter(&content);
        let mut separator = separator;
        let mut opening = delimiter.as_ref().map(|delimiter| format!("{}\n", delimiter.open));
        let mut write_text = |text: &str, draft: &mut Draft| {
            let text =
                if delimiter.is_some() { text } else { text.strip_suffix('\n').unwrap_or(text) };
            draft.push_text(
                role,
                std::mem::take(&mut separator),
                &(opening.take().unwrap_or_default() + text),
            );
        };
        let mut written = 0;
        for (end, image) in images {
            write_text(&content[written..end], draft);
            draft.push_image(role, image);
            written = end;
        }
        if written < content.len() {
            write_text(&content[written..], draft);
        }
        if let Some(delimiter) = delimiter {
            draft.push_text(role, "", &delimiter.close);
        }
    }
}
