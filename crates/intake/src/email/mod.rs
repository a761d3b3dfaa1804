//! Reads an e-mail: its headers, its body with any quoted replies marked, and its attachments.

mod attachments;
mod body;

use std::borrow::Cow;

use cuecard_core::{Code, Diagnostic, Locator, Passage, SourceBlock};
use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::{Addr, Address, Encoding, Message, MessageParser, MessagePart, MimeHeaders as _};

use crate::job::Job;
use crate::nesting::put_under_heading;
use crate::text::{HeadingPath, push_parts};
use crate::{File, JsonSplit, TableLayout, outline};

/// The most MIME parts in one e-mail. This also bounds how deeply the parser nests them.
const MAX_PARTS: usize = 5000;

/// Parses a file of a media type, and returns its blocks and its job.
pub(crate) type ParseFile =
    fn(&File<'_>, &str, JsonSplit<'_>, Job) -> Result<(Vec<SourceBlock>, Job), Diagnostic>;

/// The caller's options, which also apply to the attachments.
pub(crate) struct Options {
    /// The encoding of the parts that do not declare one.
    encoding: Option<String>,
    layout: TableLayout,
    accepts_images: bool,
    record_keys: Option<Vec<String>>,
    parse_attachment: ParseFile,
}

impl Options {
    pub(crate) fn new(file: &File<'_>, grain: JsonSplit<'_>, parse_attachment: ParseFile) -> Self {
        Self {
            parse_attachment,
            encoding: file.encoding.map(str::to_owned),
            layout: file.layout,
            accepts_images: file.accepts_images,
            record_keys: if let JsonSplit::Records(keys) = grain {
                Some(keys.to_vec())
            } else {
                None
            },
        }
    }

    /// Returns the encoding of `part`. ASCII is ignored, since it is often claimed for UTF-8.
    fn encoding_of<'a>(&'a self, part: &'a MessagePart<'_>) -> Option<&'a str> {
        let declared = part.content_type().and_then(|kind| kind.attribute("charset"));
        declared
            .filter(|label| !label.eq_ignore_ascii_case("us-ascii"))
            .or(self.encoding.as_deref())
    }
}

pub(crate) fn read(
    bytes: &[u8],
    options: &Options,
    job: &mut Job,
) -> Result<Vec<SourceBlock>, Diagnostic> {
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes).trim_ascii_start();
    // Classic Mac OS ended lines with a carriage return alone.
    let bytes: &[u8] = &if bytes.contains(&b'\n') {
        Cow::Borrowed(bytes)
    } else {
        bytes.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect()
    };
    if memchr::memmem::find_iter(&bytes.to_ascii_lowercase(), b"content-type").count() > MAX_PARTS {
        let message = format!("{}: it has more than {MAX_PARTS} MIME parts", job.file);
        return Err(Diagnostic::error(Code::NestingTooDeep, message));
    }
    let is_mail = |message: &Message<'_>| {
        message.from().is_some() || message.subject().is_some() || message.to().is_some()
    };
    let Some(message) = MessageParser::default().parse(bytes).filter(is_mail) else {
        let message = format!("{} does not start with the headers of an e-mail", job.file);
        return Err(Diagnostic::error(Code::Signature, message)
            .hint("save the message again as .eml, or declare its `media_type` as text/plain"));
    };
    let mut blocks = outline::blocks(body::elements(&message, options, job)?, job)?;
    let names = attachments::read(&message, options, &mut blocks, job)?;
    let mut passages = Vec::new();
    push_parts(&mut passages, Passage::at(Locator::Headers), &headers(&message, &names));
    if let Some(subject) = message.subject().map(one_line).filter(|subject| !subject.is_empty()) {
        put_under_heading(&mut blocks, &HeadingPath::shortened(&subject));
    }
    blocks.insert(0, SourceBlock::Passages(passages));
    Ok(blocks)
}

/// Returns the headers that a mail program shows, and the numbered names of the `attachments`.
fn headers(message: &Message<'_>, attachments: &[String]) -> String {
    let mailbox = |addr: &Addr<'_>| match (addr.name(), addr.address()) {
        (Some(name), Some(address)) => format!("{name} <{address}>"),
        (name, address) => name.or(address).unwrap_or_default().to_owned(),
    };
    let list = |address: Option<&Address<'_>>| {
        address
            .iter()
            .flat_map(|address| address.iter())
            .map(mailbox)
            .collect::<Vec<_>>()
            .join(", ")
    };
    let attachments: Vec<String> =
        attachments.iter().zip(1..).map(|(name, number)| format!("{number}. {name}")).collect();
    let fields = [
        ("From", list(message.from())),
        ("To", list(message.to())),
        ("Cc", list(message.cc())),
        ("Bcc", list(message.bcc())),
        ("Reply-To", list(message.reply_to())),
        (
            "Date",
            message
                .date()
                .map(|date| date.to_rfc3339())
                .or_else(|| message.header_raw("Date").map(str::to_owned))
                .unwrap_or_default(),
        ),
        ("Subject", message.subject().unwrap_or_default().to_owned()),
        ("Attachments", attachments.join("; ")),
    ];
    let filled = fields.iter().filter(|(_, value)| !value.trim().is_empty());
    filled
        .map(|(name, value)| format!("{name}: {}", one_line(value)))
        .collect::<Vec<_>>()
        .join("\n")
}

/// Joins the lines of `text`, so that an encoded line break in one header cannot forge another.
fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Returns the bytes of `part` before any character decoding, or `None` if its transfer encoding is
/// damaged. The parser's own text has U+FFFD in place of every byte that it cannot decode.
fn part_bytes<'a>(message: &'a Message<'_>, part: &MessagePart<'_>) -> Option<Cow<'a, [u8]>> {
    let raw = message.raw_message.get(part.offset_body as usize..part.offset_end as usize)?;
    let label = part.content_transfer_encoding().unwrap_or_default();
    match part.encoding {
        Encoding::Base64 => base64_decode(raw).map(Cow::Owned),
        Encoding::QuotedPrintable => {
            Some(quoted_printable_decode(raw).map_or(raw.into(), Cow::Owned))
        }
        // The parser gives up on the transfer encoding of a part that is cut off.
        Encoding::None if label.eq_ignore_ascii_case("base64") && !raw.is_empty() => None,
        Encoding::None => Some(raw.into()),
    }
}
