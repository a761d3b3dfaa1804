//! What a file is: a binary format by its signature, a text format by its declared type or name.

use cuecard_core::Diagnostic;

use crate::File;

const UNKNOWN: &str = "application/octet-stream";

/// Formats that open with fixed bytes, and the extensions that promise them.
const BINARY: &[(&str, &[u8], &str)] = &[
    ("image/png", b"\x89PNG\r\n\x1a\n", "png"),
    ("image/jpeg", b"\xff\xd8\xff", "jpg jpeg jpe jfif"),
    ("image/gif", b"GIF8", "gif"),
    ("application/pdf", b"%PDF-", "pdf"),
    ("application/zip", b"PK\x03\x04", "zip docx xlsx pptx ods odt"),
    ("application/x-ole-storage", b"\xd0\xcf\x11\xe0", "doc xls ppt"),
];

/// Formats that are known by their extension alone.
const NAMED: &[(&str, &str)] = &[
    ("text/markdown", "md markdown mdx"),
    ("text/csv", "csv"),
    ("text/tab-separated-values", "tsv tab"),
    ("application/json", "json geojson"),
    ("application/jsonl", "jsonl ndjson"),
    ("text/html", "html htm"),
    ("image/webp", "webp"),
    ("image/heic", "heic heif"),
    ("text/x-diff", "diff patch"),
    ("text/plain", "txt text log rst adoc org tex srt vtt lrc eml lock example"),
    (
        "text/x-source",
        "bash bat c cc cfg cjs clj cmake conf cpp cs css cu cxx dart erl ex exs fs go gradle \
         graphql groovy h hh hpp hs ini j2 java jinja jl js jsonc jsx kt kts less lua m mjs mk ml \
         mm nix php pl properties proto ps1 py pyi r rb rs sass scala scss sh sol sql svelte swift \
         tf toml ts tsx vb vue xml yaml yml zig zsh",
    ),
];

/// The media type of `file`, in lower case and without parameters.
///
/// A signature wins over any name. A name that promises a signature which is not there is refused.
pub fn media_type(file: &File<'_>) -> Result<String, Diagnostic> {
    if let Some((found, ..)) = BINARY.iter().find(|(_, magic, _)| file.bytes.starts_with(magic)) {
        return Ok((*found).to_owned());
    }
    let claimed = file.media_type.map_or_else(|| by_name(file.name).to_owned(), essence);
    if BINARY.iter().any(|(binary, ..)| *binary == claimed) {
        let message = format!("{} does not start with the signature of {claimed}", file.name);
        return Err(Diagnostic::error("signature", message)
            .hint("it is damaged or misnamed: save it again, or give it the right extension"));
    }
    Ok(claimed)
}

/// `Application/JSON; charset=utf-8` as `application/json`.
pub(crate) fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// The `charset` parameter of `media_type`.
pub(crate) fn charset(media_type: &str) -> Option<&str> {
    let mut parameters = media_type.split(';').filter_map(|parameter| parameter.split_once('='));
    let (_, charset) = parameters.find(|(key, _)| key.trim().eq_ignore_ascii_case("charset"))?;
    Some(charset.trim().trim_matches('"'))
}

fn by_name(name: &str) -> &'static str {
    // `Makefile`, `LICENSE` and `.gitignore` have no extension, and are text.
    let Some(extension) = std::path::Path::new(name).extension() else { return "text/plain" };
    let binary = BINARY.iter().map(|(media_type, _, extensions)| (*media_type, *extensions));
    binary
        .chain(NAMED.iter().copied())
        .find(|(_, known)| known.split(' ').any(|known| extension.eq_ignore_ascii_case(known)))
        .map_or(UNKNOWN, |(media_type, _)| media_type)
}
