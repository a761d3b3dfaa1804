//! Parses Word documents, as they would read with every tracked change accepted.

mod numbering;
mod styles;
mod symbols;
mod walker;

use cuecard_core::{Diagnostic, SourceBlock};

use self::numbering::Numbering;
use self::styles::Styles;
use self::walker::Walker;
use super::drawing::Graphics;
use super::package::Package;
use crate::job::Job;
use crate::outline::{self, Element, plain};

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
    // Page headers and footers appear once, before the body, so that they are under no heading.
    let mut headers_and_footers = Vec::new();
    for part in parts.of_kind("header").chain(parts.of_kind("footer")) {
        let text = plain(&package.read(part, job, |xml, root, _| walker.blocks(xml, root))?);
        // Skip text that is only a page number.
        let is_more_than_page_number =
            text.contains(char::is_alphabetic) || text.matches(char::is_numeric).count() > 4;
        if is_more_than_page_number && !headers_and_footers.contains(&text) {
            headers_and_footers.push(text);
        }
    }
    let mut elements: Vec<Element> =
        headers_and_footers.into_iter().map(Element::Paragraph).collect();
    elements.extend(package.read(&main, job, |xml, root, _| walker.blocks(xml, root))?);

    let skipped = walker.skipped;
    job.warn_omitted(skipped.deletions, "tracked deletions are");
    job.warn_omitted(skipped.hidden, "runs of hidden text are");
    job.warn_omitted(skipped.comments, "reviewers' comments are");
    job.warn_omitted(skipped.embedded, "embedded files and objects are");
    job.warn_omitted(skipped.pictures, "pictures are");
    outline::blocks(elements, job)
}
