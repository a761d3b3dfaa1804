//! The text of a call as it may be kept: with every kind of sensitive data masked, whatever was sent.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::convert::Infallible;

use cuecard_compiler::{Attachment, Origin};
use cuecard_core::Diagnostic;
use serde_json::{Value, json};

use crate::redact::Redactor;
use crate::run::Run;
use crate::{Reply, store};

impl Run<'_> {
    /// `record`, which is JSON, with the names of the sources of `replies` masked. A manifest has masked in them only
    /// what the request has.
    pub(super) fn with_masked_sources(
        self,
        mut record: String,
        replies: &[&Reply],
    ) -> Result<String, Diagnostic> {
        let pieces = replies.iter().flat_map(|reply| &reply.compiled.manifest.pieces);
        let may_tell = |name: &&str| name.contains(|c: char| c == '@' || c.is_ascii_digit());
        let redactor =
            LazyCell::new(|| Redactor::new(self.engine, self.prompt, &[]).of_everything());
        for name in BTreeSet::from_iter(pieces.map(|piece| &*piece.source).filter(may_tell)) {
            let masked = redactor.text(name);
            if masked != name {
                let [name, masked] = [store::encode(&name)?, store::encode(&masked)?];
                record = record.replace(&name[1..name.len() - 1], &masked[1..masked.len() - 1]);
            }
        }
        Ok(record)
    }

    /// The inputs, and the messages and the reply of the last of `replies`.
    pub(super) fn masked_text(self, replies: &[&Reply]) -> Value {
        // A case that is made of the call may be run from any folder.
        let anchored = |file: &Attachment| match &file.origin {
            Origin::Path(path) => {
                Attachment::path(std::path::absolute(path).unwrap_or_else(|_| path.clone()))
            }
            Origin::Bytes(_) => file.clone(),
        };
        let Ok(inputs) = self
            .inputs
            .clone()
            .map_files(|files| Ok::<_, Infallible>(files.iter().map(anchored).collect()));
        let last = replies.last();
        Redactor::new(self.engine, self.prompt, replies).of_everything().json(json!({
            "inputs": inputs.to_json(),
            "messages": last.map(|reply| &reply.compiled.request.messages),
            "reply": last.map(|reply| &reply.message),
        }))
    }
}
