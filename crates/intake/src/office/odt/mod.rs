//! Parses OpenDocument text (ODT), as it would read with every tracked change accepted.

mod styles;
mod walker;

use cuecard_core::{Diagnostic, SourceBlock};

use self::walker::Walker;
use super::package::Package;
use super::skipped::header_paragraphs;
use crate::job::Job;
use crate::outline::{self, plain};

pub(crate) fn read(bytes: &[u8], job: &mut Job) -> Result<Vec<SourceBlock>, Diagnostic> {
    let mut package = Package::open(bytes, job)?;
    package.check_open_document(job)?;
    let mut walker = Walker::default();
    let mut headers_and_footers = Vec::new();
    if package.has("styles.xml") {
        package.read("styles.xml", job, |xml, root, _| {
            while let Some(tag) = xml.descendant(root) {
                let is_margin = ["header", "footer"].iter().any(|kind| {
                    tag.name()
                        .strip_prefix(kind)
                        .is_some_and(|rest| matches!(rest, "" | "-left" | "-first"))
                });
                if is_margin && tag.flag("display") != Some(false) {
                    headers_and_footers.push(plain(&walker.blocks(xml, &tag)));
                } else {
                    walker.styles.read(xml, &tag);
                }
            }
        })?;
    }
    let mut elements = header_paragraphs(headers_and_footers);
    package.read("content.xml", job, |xml, root, _| {
        while let Some(tag) = xml.descendant(root) {
            match tag.name() {
                "body" => elements.extend(walker.blocks(xml, &tag)),
                _ => walker.styles.read(xml, &tag),
            }
        }
    })?;
    if walker.repeated_bytes > walker::MAX_REPEATED_BYTES {
        return Err(job.too_large());
    }
    walker.skipped.report(job);
    outline::blocks(elements, job)
}
