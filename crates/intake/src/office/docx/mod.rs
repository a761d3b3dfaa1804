//! Parses Word documents, as they would read with every tracked change accepted.

mod forms;
mod numbering;
mod sections;
mod styles;
mod symbols;
mod walker;

use super::skipped::header_paragraphs;
use cuecard_core::{Diagnostic, SourceBlock};

use self::numbering::Numbering;
use self::styles::Styles;
use self::walker::Walker;
use super::drawing::Graphics;
use super::package::Package;
use crate::job::Job;
use crate::outline::{self, plain};

pub(crate) fn read(bytes: &[u8], job: &mut Job) -> Result<Vec<SourceBlock>, Diagnostic> {
    let mut package = Package::open(bytes, job)?;
    let (main, parts) = package.main(job)?;
    let styles =
        package.read_related(&parts, "styles", job, |xml, root, _| Styles::read(xml, root))?;
    let numbering = package
        .read_related(&parts, "numbering", job, |xml, root, _| Numbering::read(xml, root))?;
    let mut walker = Walker::new(styles, numbering, Graphics::load(&mut package, &parts, job)?);
    for kind in ["footnotes", "endnotes"] {
        package.read_related(&parts, kind, job, |xml, root, _| walker.notes(xml, root))?;
    }
    let body = package.read(&main, job, |xml, root, _| walker.blocks(xml, root))?;
    let has_even_pages = package.read_related(&parts, "settings", job, |xml, root, _| {
        xml.find(root, "evenAndOddHeaders").is_some_and(|tag| tag.flag("val").unwrap_or(true))
    })?;
    let mut headers_and_footers = Vec::new();
    for id in std::mem::take(&mut walker.sections).into_shown(has_even_pages) {
        if let Some(part) = parts.by_id(&id) {
            headers_and_footers
                .push(plain(&package.read(part, job, |xml, root, _| walker.blocks(xml, root))?));
        }
    }
    let mut elements = header_paragraphs(headers_and_footers);
    elements.extend(body);
    walker.skipped.report(job);
    outline::blocks(elements, job)
}
