//! Reads an EPUB book, which is a zip archive of XHTML files, in the order of its spine.

use std::io::Cursor;
use std::sync::Arc;

use cuecard_core::{Diagnostic, Locator, SourceBlock};
use quick_xml::events::Event;
use rbook::Epub;

use crate::job::Job;
use crate::nesting::nest;
use crate::office::Package;
use crate::outline::{self, Element};
use crate::{File, decode, html};

const ENCRYPTION: &str = "META-INF/encryption.xml";

pub(crate) fn read(bytes: &Arc<[u8]>, job: &mut Job) -> Result<Vec<SourceBlock>, Diagnostic> {
    let mut package = Package::open(bytes, job)?;
    // `rbook` has no size limit, so the archive is measured before it unpacks anything.
    package.check_sizes(job)?;
    let book = Epub::options()
        .skip_toc(true)
        .read(Cursor::new(bytes.clone()))
        .map_err(|error| job.damaged(error))?;
    let encryption =
        if package.has(ENCRYPTION) { package.bytes(ENCRYPTION, job)? } else { Vec::new() };
    let mut blocks = Vec::new();
    let mut other_media = 0;
    for (entry, number) in book.spine().iter().zip(1..) {
        let item = entry
            .manifest_entry()
            .ok_or_else(|| job.damaged(format!("chapter {number} is missing")))?;
        if !item.media_type().contains("html") {
            other_media += 1;
            continue;
        }
        let path = item.href().decode();
        let path = path.trim_start_matches('/');
        // Books without DRM list only their fonts in this file.
        if memchr::memmem::find(
            &encryption,
            item.href().as_str().trim_start_matches('/').as_bytes(),
        )
        .is_some()
        {
            return Err(job.encrypted().hint("use a copy of the book without DRM"));
        }
        let chapter = package.bytes(path, job)?;
        let file = File { media_type: Some("text/html"), ..File::new(path, &chapter) };
        let text = decode(&file).map_err(|error| job.damaged(error.message))?;
        job.reserve(html::memory_estimate(&chapter))?;
        job.within = Some(Locator::Chapter(number));
        let mut elements = html::elements(&with_end_tags(&text), false, job)?;
        if blocks.is_empty() {
            elements.splice(..0, title_and_authors(&book));
        }
        let mut chapter_blocks = outline::blocks(elements, job)?;
        nest(&mut chapter_blocks, &Locator::Chapter(number));
        blocks.extend(chapter_blocks);
    }
    job.within = None;
    job.warn_omitted(other_media, "pages that are pictures are");
    Ok(blocks)
}

fn title_and_authors(book: &Epub) -> Option<Element> {
    let metadata = book.metadata();
    let names = metadata.creators().map(|creator| creator.value());
    let lines: Vec<&str> =
        metadata.title().map(|title| title.value()).into_iter().chain(names).collect();
    (!lines.is_empty()).then(|| Element::Paragraph(lines.join("\n")))
}

/// Gives each self-closing element of `xhtml` an end tag. HTML ignores the slash in `<title/>`, and
/// would read the rest of the chapter as the title.
fn with_end_tags(xhtml: &str) -> String {
    let mut reader = quick_xml::Reader::from_str(xhtml);
    reader.config_mut().check_end_names = false;
    let mut html = String::with_capacity(xhtml.len());
    let mut copied = 0;
    loop {
        match reader.read_event() {
            // HTML reads `</br>` as a second line break.
            Ok(Event::Empty(tag)) if tag.name().into_inner() != "br" => {
                let end = reader.buffer_position() as usize;
                html.extend([&xhtml[copied..end], "</", tag.name().into_inner(), ">"]);
                copied = end;
            }
            Ok(Event::Eof) | Err(_) => return html + &xhtml[copied..],
            Ok(_) => {}
        }
    }
}
