//! Detects a file's media type. Binary formats are identified by their signature (magic bytes), and
//! text formats by their declared type or file extension.

#[cfg(feature = "office")]
mod container;

use cuecard_core::{Code, Diagnostic, Limits};

use crate::File;
#[cfg(feature = "office")]
use crate::{job::Job, watchdog::catch_panics};

const UNKNOWN: &str = "application/octet-stream";
pub(crate) const PDF: &str = "application/pdf";
pub(crate) const DOCX: &str =
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document";
pub(crate) const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
pub(crate) const PPTX: &str =
    "application/vnd.openxmlformats-officedocument.presentationml.presentation";
pub(crate) const ODS: &str = "application/vnd.oasis.opendocument.spreadsheet";
pub(crate) const ODT: &str = "application/vnd.oasis.opendocument.text";
pub(crate) const EPUB: &str = "application/epub+zip";
pub(crate) const EMAIL: &str = "message/rfc822";
pub(crate) const NOTEBOOK: &str = "application/x-ipynb+json";
pub(crate) const XLS: &str = "application/vnd.ms-excel";
const DOC: &str = "application/msword";
const HEIC: &str = "image/heic";
const ZIP: &str = "application/zip";
const OLE: &str = "application/x-ole-storage";

/// The formats that have a signature, with their file extensions.
const BINARY: &[(&str, &str)] = &[
    ("image/png", "png"),
    ("image/jpeg", "jpg jpeg jpe jfif"),
    ("image/gif", "gif"),
    ("image/webp", "webp"),
    (PDF, "pdf"),
    (DOCX, "docx docm dotx"),
    (XLSX, "xlsx xlsm xltx"),
    (PPTX, "pptx pptm ppsx"),
    (ODS, "ods"),
    (ODT, "odt ott"),
    (EPUB, "epub"),
    (XLS, "xls"),
];

/// PDF viewers accept a signature within this many bytes of the start, since servers and mail
/// programs sometimes prepend data.
const PDF_PREAMBLE: usize = 1024;

/// The formats that are identified by file extension only.
const NAMED: &[(&str, &str)] = &[
    ("text/markdown", "md markdown mdx"),
    ("text/csv", "csv"),
    ("text/tab-separated-values", "tsv tab"),
    ("application/json", "json geojson"),
    ("application/jsonl", "jsonl ndjson"),
    ("text/html", "html htm"),
    (EMAIL, "eml"),
    (NOTEBOOK, "ipynb"),
    ("application/xml", "xml xhtml xsd xsl"),
    ("application/yaml", "yaml yml"),
    ("text/x-diff", "diff patch"),
    ("text/plain", "txt text log rst adoc org tex srt vtt lrc lock example"),
    (
        "text/x-source",
        "bash bat c cc cfg cjs clj cmake conf cpp cs css cu cxx dart erl ex exs fs go gradle \
         graphql groovy h hh hpp hs ini j2 java jinja jl js jsonc jsx kt kts less lua m mjs mk ml \
         mm nix php pl properties proto ps1 py pyi r rb rs sass scala scss sh sol sql svelte swift \
         tf toml ts tsx vb vue zig zsh",
    ),
];

/// Returns the media type of `file`, in lower case and without parameters.
///
/// A signature takes precedence over the name. If the name or declared type implies a signature
/// that the file does not have, the file is rejected.
#[cfg_attr(
    not(feature = "office"),
    expect(unused_variables, reason = "`limits` applies only to opening containers")
)]
pub fn media_type(file: &File<'_>, limits: &Limits) -> Result<String, Diagnostic> {
    let claimed = claimed_type(file);
    #[cfg(feature = "office")]
    let look_inside = |detect: fn(&[u8], &mut Job) -> _| {
        catch_panics(&mut Job::new(file.name, limits), |job| detect(file.bytes, job))
    };
    let head = &file.bytes[..file.bytes.len().min(PDF_PREAMBLE)];
    let found = match head {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1A, b'\n', ..] => "image/png",
        [0xFF, 0xD8, 0xFF, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
        [_, _, _, _, b'f', b't', b'y', b'p', b'h', b'e', b'i', ..] => HEIC,
        [b'%', b'P', b'D', b'F', b'-', ..] => PDF,
        #[cfg(feature = "office")]
        [b'P', b'K', 3, 4, ..] => look_inside(container::detect_zip)?,
        #[cfg(feature = "office")]
        [0xD0, 0xCF, 0x11, 0xE0, ..] => look_inside(container::detect_ole)?,
        // Without the container readers, trust an Office name so that the error names the feature.
        #[cfg(not(feature = "office"))]
        [b'P', b'K', 3, 4, ..] | [0xD0, 0xCF, 0x11, 0xE0, ..]
            if matches!(claimed.as_str(), DOCX | XLSX | PPTX | ODS | ODT | EPUB | XLS) =>
        {
            &claimed
        }
        #[cfg(not(feature = "office"))]
        [b'P', b'K', 3, 4, ..] => ZIP,
        #[cfg(not(feature = "office"))]
        [0xD0, 0xCF, 0x11, 0xE0, ..] => OLE,
        _ if claimed == PDF && memchr::memmem::find(head, b"%PDF-").is_some() => PDF,
        _ if BINARY.iter().any(|(binary, _)| *binary == claimed) => {
            let message = format!("{} does not start with the signature of {claimed}", file.name);
            return Err(Diagnostic::error(Code::Signature, message).hint(
                "it is damaged or misnamed: save it again, or give it the right extension. Web \
                 applications often export `.html` or `.tsv` files as `.xls` or `.doc`",
            ));
        }
        _ => &claimed,
    };
    Ok(found.to_owned())
}

/// Returns the media type that `file` declares, or else the one that its name implies.
pub(crate) fn claimed_type(file: &File<'_>) -> String {
    let declared = file.media_type.map(essence).filter(|declared| declared != UNKNOWN);
    declared.unwrap_or_else(|| by_name(file.name).to_owned())
}

/// Normalizes a media type, so that `Application/JSON; charset=utf-8` becomes `application/json`.
pub(crate) fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// Returns whether `media_type` is a binary format, or a text format that encodes its content. The
/// text of such a file can only be read by parsing it.
pub fn is_binary(media_type: &str) -> bool {
    BINARY
        .iter()
        .map(|(binary, _)| binary)
        .chain(&[ZIP, OLE, DOC, HEIC, EMAIL, NOTEBOOK])
        .any(|binary| *binary == media_type)
}

/// Returns whether `file` is in a format for which [`File::accepts_images`] has an effect.
pub fn may_embed_images(file: &File<'_>) -> bool {
    file.bytes.starts_with(b"%PDF-") || matches!(&*claimed_type(file), PDF | EMAIL)
}

/// Returns whether the extension of `name` belongs to a format that has a parser.
pub fn has_known_extension(name: &str) -> bool {
    std::path::Path::new(name).extension().is_some() && by_name(name) != UNKNOWN
}

fn by_name(name: &str) -> &'static str {
    // `Makefile`, `LICENSE` and `.gitignore` have no extension, and are text.
    let Some(extension) = std::path::Path::new(name).extension() else { return "text/plain" };
    BINARY
        .iter()
        .chain(NAMED)
        .find(|(_, known)| known.split(' ').any(|known| extension.eq_ignore_ascii_case(known)))
        .map_or(UNKNOWN, |(media_type, _)| media_type)
}
