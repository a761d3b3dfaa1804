//! Reads the attachments of an e-mail, each with the parser for its format.

use cuecard_core::{Code, Diagnostic, Locator, SourceBlock};
use mail_parser::{Message, MessagePart, MimeHeaders as _};

use super::{Options, one_line, part_bytes};
use crate::job::Job;
use crate::nesting::{nest, put_under_heading};
use crate::text::HeadingPath;
use crate::{File, JsonSplit, has_known_extension, media_type};

/// How many times an e-mail can be attached to another.
const MAX_DEPTH: usize = 10;

/// A picture with a side shorter than this many pixels is a logo or an icon.
const MIN_PICTURE_SIDE: u32 = 128;

/// Adds the attachments of `message` to `blocks`, and returns their names. One that cannot be read
/// is left out with a warning, unless it exceeds a limit.
pub(super) fn read(
    message: &Message<'_>,
    options: &Options,
    blocks: &mut Vec<SourceBlock>,
    job: &mut Job,
) -> Result<Vec<String>, Diagnostic> {
    let mut names = Vec::new();
    for (part, number) in message.attachments().zip(1..) {
        job.check_time()?;
        let name =
            part.attachment_name().or_else(|| part.message()?.subject()).unwrap_or("unnamed");
        let name = HeadingPath::shortened(&one_line(name));
        let locator = Locator::Attachment(number);
        let inner_job = job.for_attachment(format!("{}#{locator} ({name})", job.file));
        match parse(message, part, &name, options, inner_job) {
            Ok((mut inner, finished)) => {
                job.warnings.extend(finished.warnings);
                job.unread_pages.extend(finished.unread_pages);
                nest(&mut inner, &locator);
                put_under_heading(&mut inner, &name);
                blocks.extend(inner);
            }
            Err(error) if is_over_limit(&error.code) => return Err(error),
            Err(error) => job
                .warn(Code::LeftOut, format!("attachment {number} is left out: {}", error.message)),
        }
        names.push(name.to_string());
    }
    Ok(names)
}

fn is_over_limit(code: &Code) -> bool {
    matches!(
        code,
        Code::FileTooLarge
            | Code::ParseTimeout
            | Code::NestingTooDeep
            | Code::MemoryLimit
            | Code::TooBusy
            | Code::Io
    )
}

fn parse(
    message: &Message<'_>,
    part: &MessagePart<'_>,
    name: &str,
    options: &Options,
    job: Job,
) -> Result<(Vec<SourceBlock>, Job), Diagnostic> {
    if job.depth > MAX_DEPTH {
        let message =
            format!("{}: e-mails are attached more than {MAX_DEPTH} levels deep", job.file);
        return Err(Diagnostic::error(Code::NestingTooDeep, message));
    }
    let bytes = part_bytes(message, part).ok_or_else(|| job.damaged("it is not valid base64"))?;
    // Mail programs often declare a vague or a wrong type, so a known extension comes first.
    let declared = match part.content_type() {
        _ if part.is_message() => Some(crate::media_types::EMAIL.to_owned()),
        Some(kind) if !has_known_extension(name) => {
            Some(format!("{}/{}", kind.ctype(), kind.subtype().unwrap_or_default()))
        }
        _ => None,
    };
    let file = File {
        name,
        bytes: &bytes,
        media_type: declared.as_deref(),
        encoding: options.encoding_of(part),
        layout: options.layout,
        accepts_images: options.accepts_images,
    };
    let grain = options.record_keys.as_deref().map_or(JsonSplit::Size, JsonSplit::Records);
    let (blocks, job) =
        (options.parse_attachment)(&file, &media_type(&file, &job.limits)?, grain, job)?;
    if let [SourceBlock::Image(image)] = &blocks[..]
        && (!options.accepts_images || image.width.min(image.height) < MIN_PICTURE_SIDE)
    {
        return Err(Diagnostic::error(Code::UnsupportedMedia, format!("{name} is a picture")));
    }
    Ok((blocks, job))
}
