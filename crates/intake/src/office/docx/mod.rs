//! Word: the document as it reads with every tracked change accepted.

mod numbering;
mod styles;
mod symbols;
mod walker;

use cuecard_core::{Block, Diagnostic};

use self::numbering::Numbering;
use self::styles::Styles;
use self::walker::Walker;
use super::drawing::Graphics;
use super::package::Package;
use crate::job::Job;
use crate::outline::{self, Element, plain};

pub(crate) fn read(bytes: &[u8], job: &mut Job) -> Result<Vec<Block>, Diagnostic> {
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
    // The top and the foot of each page come once, before the text, where no heading is above them.
    let mut margins = Vec::new();
    for part in parts.of_kind("header").chain(parts.of_kind("footer")) {
        let text = plain(&package.read(part, job, |xml, root, _| walker.blocks(xml, root))?);
        // Anything shorter is a page's number.
        let says_more =
            text.contains(char::is_alphabetic) || text.matches(char::is_numeric).count() > 4;
        if says_more && !margins.contains(&text) {
            margins.push(text);
        }
    }
    let mut elements: Vec<Element> = margins.into_iter().map(Element::Paragraph).collect();
    elements.extend(package.read(&main, job, |xml, root, _| walker.blocks(xml, root))?);

    let passed = walker.passed;
    job.left_out(passed.deletions, "tracked deletions are");
    job.left_out(passed.hidden, "runs of hidden text are");
    job.left_out(passed.comments, "reviewers' comments are");
    job.left_out(passed.embedded, "embedded files and objects are");
    job.left_out(passed.pictures, "pictures are");
    outline::blocks(elements, job)
}
