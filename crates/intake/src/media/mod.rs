//! Detects a file's media type. Binary formats are identified by their signature (magic bytes), and
//! text formats by their declared type or file extension.

#[cfg(feature = "office")]
mod container;

use cuecard_core::{Code, Diagnostic, Limits};

use crate::File;
#[cfg(not(feature = "office"))]
use crate::media_types as types;
use crate::media_types::{BINARY, HEIC, PDF, claimed_type};
#[cfg(feature = "office")]
use crate::{job::Job, watchdog::catch_panics};

/// PDF viewers accept a signature within this many bytes of the start, since servers and mail
/// programs sometimes prepend data.
const PDF_PREAMBLE: usize = 1024;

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
            if matches!(
                claimed.as_str(),
                types::DOCX
                    | types::XLSX
                    | types::PPTX
                    | types::ODS
                    | types::ODT
                    | types::EPUB
                    | types::XLS
            ) =>
        {
            &claimed
        }
        #[cfg(not(feature = "office"))]
        [b'P', b'K', 3, 4, ..] => types::ZIP,
        #[cfg(not(feature = "office"))]
        [0xD0, 0xCF, 0x11, 0xE0, ..] => types::OLE,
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
