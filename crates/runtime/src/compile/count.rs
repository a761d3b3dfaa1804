//! Counts the tokens in a text or a file.

use cuecard_compiler::Attachment;
use cuecard_core::{Diagnostic, Image};
use cuecard_intake::{File, JsonSplit};
use cuecard_tokens::Counter;
use schemars::JsonSchema;
use serde::Serialize;

use crate::Result;
use crate::config::Options;
use crate::runtime::Runtime;

/// The token count of a text or an image for one model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Count {
    /// The number of tokens, excluding message framing.
    pub tokens: usize,
    /// Whether this matches the provider's count. If not, it is an estimate that includes a safety margin.
    pub exact: bool,
}

impl Runtime {
    /// Counts the tokens in `text`.
    pub fn count(&self, text: &str, options: &Options) -> Result<Count> {
        let model = self.model(None, options)?;
        Ok(self.with_counter(&model, options, |counter| count_text(&counter, text))?)
    }

    /// Counts the tokens in a file. A text file is counted as is, a document by the text of its chunks, and an
    /// image at the size at which it would be sent.
    pub fn count_file(&self, file: &Attachment, options: &Options) -> Result<Count> {
        let model = self.model(None, options)?;
        let count = self.with_counter(&model, options, |counter| {
            self.count_attachment(counter, file, options)
        })?;
        Ok(count?)
    }

    fn count_attachment(
        &self,
        counter: Counter<'_>,
        file: &Attachment,
        options: &Options,
    ) -> Result<Count, Diagnostic> {
        let model = counter.model();
        let limits = &self.settings().limits;
        self.environment(options, None).with_file(file, file.file_name(), |file| {
            if !cuecard_intake::is_binary(&cuecard_intake::media_type(file, limits)?) {
                return Ok(count_text(&counter, &cuecard_intake::decode(file)?));
            }
            let file = &File { accepts_images: model.supports_images(), ..*file };
            let source = cuecard_intake::read(file, JsonSplit::Size, limits)?;
            cuecard_intake::route(&source.media_type, model).require(file.name, model)?;
            let headers = source.tables().map(|table| table.header().into());
            let texts = headers.chain((0..source.len()).map(|index| source.item(index).text()));
            let texts: Vec<_> = texts.filter(|text| !text.is_empty()).collect();
            let mut count = count_text(&counter, &texts.join("\n"));
            count.exact |= texts.is_empty();
            for &Image { width, height, .. } in source.images() {
                let (width, height) =
                    counter.image_size(width, height, usize::MAX).unwrap_or((width, height));
                count.tokens += counter.image(width, height);
                count.exact &= counter.is_exact_on_images();
            }
            Ok(count)
        })
    }
}

fn count_text(counter: &Counter<'_>, text: &str) -> Count {
    Count { tokens: counter.text(text), exact: counter.is_exact() }
}
