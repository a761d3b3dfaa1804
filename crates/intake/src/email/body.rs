//! Reads the body of an e-mail. Every line that is quoted from an earlier message starts with `>`,
//! so that no chunk passes it off as the sender's words.

use cuecard_core::Diagnostic;
use mail_parser::{Message, MimeHeaders as _, PartType};

use super::{Options, part_bytes};
use crate::decode::normalize_line_endings;
use crate::job::Job;
use crate::outline::Element;
use crate::{File, decode, html};

/// Returns the content of the body. Of two alternatives, the HTML one is read, as in a mail program.
pub(super) fn elements(
    message: &Message<'_>,
    options: &Options,
    job: &mut Job,
) -> Result<Vec<Element>, Diagnostic> {
    let mut elements = Vec::new();
    for part in message
        .html_bodies()
        .filter(|part| matches!(part.body, PartType::Text(_) | PartType::Html(_)))
    {
        let bytes =
            part_bytes(message, part).ok_or_else(|| job.damaged("its body is not valid base64"))?;
        let is_html = part.is_content_type("text", "html");
        let media_type = Some(if is_html { "text/html" } else { "text/plain" });
        let name = job.file.clone();
        let text = decode(&File {
            media_type,
            encoding: options.encoding_of(part),
            ..File::new(&name, &bytes)
        })?;
        if is_html {
            job.reserve(html::memory_estimate(&bytes))?;
            elements.extend(html::elements(&text, true, job)?);
        } else {
            let text = normalize_line_endings(text);
            let paragraphs =
                text.split("\n\n").map(|paragraph| paragraph.trim_matches('\n').trim_end());
            elements.extend(
                paragraphs
                    .filter(|text| !text.is_empty())
                    .map(|text| Element::Paragraph(text.to_owned())),
            );
        }
    }
    mark_earlier_message(&mut elements);
    Ok(elements)
}

/// Marks the earlier message that Outlook puts below a reply with only its headers to show it.
fn mark_earlier_message(elements: &mut Vec<Element>) {
    let text_at = |index: usize| match elements.get(index) {
        Some(Element::Paragraph(text) | Element::Continuation(text)) => text.as_str(),
        _ => "",
    };
    let found = (0..elements.len()).find_map(|index| {
        Some((index, earlier_message_start(text_at(index), text_at(index + 1))?))
    });
    let Some((mut index, offset)) = found else { return };
    if offset > 0
        && let Element::Paragraph(text) | Element::Continuation(text) = &mut elements[index]
    {
        let quoted = text.split_off(offset);
        text.truncate(text.trim_end().len());
        index += 1;
        elements.insert(index, Element::Paragraph(quoted));
    }
    elements[index..].iter_mut().for_each(Element::mark_as_quoted);
}

/// Returns the offset in `paragraph` of the headers of an earlier message, which may continue in
/// the `next` paragraph.
fn earlier_message_start(paragraph: &str, next: &str) -> Option<usize> {
    const SEPARATORS: [&str; 5] = [
        "Original Message",
        "Forwarded message",
        "Ursprüngliche Nachricht",
        "原始邮件",
        "原始郵件",
    ];
    const SENDERS: [&str; 6] = ["From", "Von", "De", "发件人", "寄件者", "差出人"];
    const DATES: [&str; 9] = [
        "Sent",
        "Date",
        "Gesendet",
        "Envoyé",
        "Enviado",
        "发送时间",
        "日期",
        "寄件日期",
        "送信日時",
    ];
    let has_field = |line: &str, names: &[&str]| {
        line.split_once([':', '：']).is_some_and(|(name, _)| names.contains(&name.trim()))
    };
    let mut offset = 0;
    for line in paragraph.split_inclusive('\n') {
        let following = || paragraph[offset..].lines().chain(next.lines()).take(4);
        let is_separator =
            line.starts_with("--") && SEPARATORS.contains(&line.trim_matches(['-', ' ', '\n']));
        if is_separator
            || (has_field(line, &SENDERS) && following().any(|line| has_field(line, &DATES)))
        {
            return Some(offset);
        }
        offset += line.len();
    }
    None
}
