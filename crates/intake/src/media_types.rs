//! The media types of the supported formats, and the file extensions that imply them.

use crate::File;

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
pub(crate) const DOC: &str = "application/msword";
pub(crate) const HEIC: &str = "image/heic";
pub(crate) const ZIP: &str = "application/zip";
pub(crate) const OLE: &str = "application/x-ole-storage";

/// The formats that have a signature, with their file extensions.
pub(crate) const BINARY: &[(&str, &str)] = &[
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

/// Returns the `charset` parameter of `media_type`.
pub(crate) fn charset(media_type: &str) -> Option<&str> {
    let mut parameters = media_type.split(';').filter_map(|parameter| parameter.split_once('='));
    let (_, charset) = parameters.find(|(key, _)| key.trim().eq_ignore_ascii_case("charset"))?;
    Some(charset.trim().trim_matches('"'))
}
