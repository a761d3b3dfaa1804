//! Identifies Office files by looking inside their zip or OLE container.

use std::io::Cursor;

use cuecard_core::Diagnostic;

use crate::job::Job;
use crate::media_types::{DOC, DOCX, EPUB, ODS, ODT, OLE, PPTX, XLS, XLSX, ZIP};
use crate::office::Package;

/// Detects the media type of a zip archive from the entries in it.
pub(super) fn detect_zip(bytes: &[u8], job: &mut Job) -> Result<&'static str, Diagnostic> {
    let mut package = Package::open(bytes, job)?;
    if package.has("mimetype") {
        let declared = package.bytes("mimetype", job)?;
        // A template's type extends that of its document.
        let is_declared = |kind: &&str| declared.trim_ascii_start().starts_with(kind.as_bytes());
        return Ok([ODS, ODT, EPUB].into_iter().find(is_declared).unwrap_or(ZIP));
    }
    let main = package.main_part(job)?.unwrap_or_default().to_ascii_lowercase();
    Ok(match main.split_once('/').filter(|(_, name)| name.ends_with(".xml")) {
        Some(("word", _)) => DOCX,
        Some(("xl", _)) => XLSX,
        Some(("ppt", _)) => PPTX,
        _ => ZIP,
    })
}

/// Detects the media type of an OLE compound file from the streams in it.
pub(super) fn detect_ole(bytes: &[u8], job: &mut Job) -> Result<&'static str, Diagnostic> {
    let storage =
        cfb::CompoundFile::open(Cursor::new(bytes)).map_err(|error| job.damaged(error))?;
    let has = |stream: &str| storage.is_stream(stream);
    // A password-protected DOCX, XLSX or PPTX file is stored as this stream.
    if has("EncryptedPackage") {
        return Err(job.encrypted());
    }
    let kinds = [("Workbook", XLS), ("Book", XLS), ("WordDocument", DOC)];
    Ok(kinds.into_iter().find(|(stream, _)| has(stream)).map_or(OLE, |(_, kind)| kind))
}
