//! Scans text or files for prompt injection and sensitive data, without a prompt, under the policy in settings.

use std::borrow::Cow;

use cuecard_compiler::{Attachment, Locale};
use cuecard_core::{Code, Diagnostic, Item, Locator, Reservation, Row, SourceLocation};
use cuecard_guard::{Channel, Finding, Guard, Level, Masks, Sanitizer, ScanInput};
use cuecard_intake::JsonSplit;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::config::Options;
use crate::runtime::Runtime;

/// The approximate memory that a scan and its JSON need for each byte of the text.
const BYTES_PER_TEXT_BYTE: usize = 6;
/// The approximate memory that they need for each finding.
const BYTES_PER_FINDING: usize = 500;
/// About how many digits a sensitive number, such as a phone number, has.
const DIGITS_PER_FINDING: usize = 10;

/// The result of scanning one text or file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Scan {
    /// The level of the most severe finding.
    pub level: Level,
    /// The findings, in the order in which they appear.
    pub findings: Vec<ScanFinding>,
    /// The text, with everything that the policy masks or blocks replaced.
    pub masked: String,
    /// Warnings about parts of a file that could not be read, and so were not scanned.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Diagnostic>,
}

/// One finding of a [`Scan`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ScanFinding {
    /// What was found, and its position.
    #[serde(flatten)]
    pub finding: Finding,
    /// For a PDF or an Office file, the chunk that the finding's offsets refer to.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub locator: Option<Locator>,
}

/// One text to scan: a whole input, or one chunk of a document.
struct Segment<'a> {
    text: Cow<'a, str>,
    locator: Option<Locator>,
    /// The table row that the text is from. Its column names help to recognize sensitive values.
    row: Option<Row<'a>>,
}

impl Runtime {
    /// Scans `text` for prompt injection and sensitive data. If the policy's classifier cannot be loaded, the scan
    /// goes on without it, and has that error among its warnings.
    pub fn scan(&self, text: &str, channel: Channel) -> Scan {
        match self.scanning_guard(&Options::default()) {
            Ok(guard) => self.scan_text(&guard, text, channel),
            Err(error) => Scan {
                warnings: vec![error],
                ..self.scan_text(&self.settings().guard, text, channel)
            },
        }
    }

    /// Returns the project's guard, ready to scan.
    fn scanning_guard(&self, options: &Options) -> Result<Cow<'_, Guard>, Diagnostic> {
        let guard = &self.settings().guard;
        Ok(match guard.classifier_name() {
            Some(_) => Cow::Owned(self.with_classifier(guard.clone(), options)?),
            None => Cow::Borrowed(guard),
        })
    }

    fn scan_text(&self, guard: &Guard, text: &str, channel: Channel) -> Scan {
        self.scan_segments(
            guard,
            [Segment { text: text.into(), locator: None, row: None }],
            channel,
        )
    }

    /// Scans `text` after reserving the memory for it. The reservation also covers the result as JSON.
    pub fn scan_within_budget(
        &self,
        text: &str,
        channel: Channel,
    ) -> Result<(Scan, Reservation), Diagnostic> {
        // Each invisible character, address and number may be a finding.
        let max_findings = text.bytes().filter(|&byte| may_start_finding(byte)).count()
            + text.bytes().filter(u8::is_ascii_digit).count() / DIGITS_PER_FINDING;
        let memory = Reservation::default();
        memory.acquire(
            BYTES_PER_TEXT_BYTE * text.len() + BYTES_PER_FINDING * max_findings,
            "the scan",
        )?;
        let guard = self.scanning_guard(&Options::default())?;
        Ok((self.scan_text(&guard, text, channel), memory))
    }

    /// Scans a file. A text file is scanned as is. A PDF or an Office file is scanned chunk by chunk, and always
    /// on the document channel.
    pub fn scan_file(
        &self,
        file: &Attachment,
        channel: Channel,
        options: &Options,
    ) -> Result<Scan> {
        let guard = self.scanning_guard(options)?;
        let limits = &self.settings().limits;
        let scan = self.environment(options, None).with_file(file, file.file_name(), |file| {
            if !cuecard_intake::is_binary(&cuecard_intake::media_type(file, limits)?) {
                return self
                    .scan_within_budget(&cuecard_intake::decode(file)?, channel)
                    .map(|(scan, _)| scan);
            }
            let source = cuecard_intake::read(file, JsonSplit::Size, limits)?;
            if source.image().is_some() {
                let message = format!("{} is an image, and the guard reads only text", file.name);
                return Err(Diagnostic::error(Code::UnsupportedMedia, message));
            }
            let headers = source.tables().map(|table| {
                let lines: Vec<_> = table
                    .title
                    .iter()
                    .map(|cells| cells.join(", "))
                    .chain([table.header()])
                    .collect();
                Segment { text: lines.join("\n").into(), locator: table.locator.clone(), row: None }
            });
            let chunks = (0..source.len()).map(|index| source.item(index)).map(|item| {
                let row = if let Item::Row(row) = item { Some(row) } else { None };
                Segment { text: item.text(), locator: Some(item.locator()), row }
            });
            let scan = self.scan_segments(&guard, headers.chain(chunks), Channel::Document);
            Ok(Scan { warnings: source.warnings.clone(), ..scan })
        });
        Ok(scan?)
    }

    /// Scans the `text` field of each line of a JSON Lines file. Blank lines are skipped.
    pub fn scan_lines(
        &self,
        file: &Attachment,
        channel: Channel,
        options: &Options,
    ) -> Result<impl Iterator<Item = Scan> + use<'_>> {
        let texts = self.environment(options, None).with_file(file, file.file_name(), |file| {
            let mut texts = Vec::new();
            for (line, number) in cuecard_intake::decode(file)?.lines().zip(1..) {
                if !line.trim().is_empty() {
                    texts.push(parse_text_line(line, file.name, number)?);
                }
            }
            Ok(texts)
        })?;
        let guard = self.scanning_guard(options)?;
        Ok(texts.into_iter().map(move |text| self.scan_text(&guard, &text, channel)))
    }

    /// Scans each of `segments`, and combines the results. A value gets the same placeholder in all of them.
    fn scan_segments<'a>(
        &self,
        guard: &Guard,
        segments: impl IntoIterator<Item = Segment<'a>>,
        channel: Channel,
    ) -> Scan {
        let masks = Masks::new(self.mask_key());
        let mut scan = Scan::default();
        let sanitizer = Sanitizer {
            guard,
            scans: &self.cache.scans,
            masks: &masks,
            removal_notice: Locale::En.removed(),
        };
        for Segment { text, locator, row } in segments {
            let sanitized =
                sanitizer.sanitize(&ScanInput { row, ..ScanInput::new(&text, channel) });
            scan.level = scan.level.max(sanitized.level());
            scan.masked.push_str(&sanitized.text);
            if locator.is_some() {
                scan.masked.push('\n');
            }
            scan.findings.extend(
                sanitized
                    .findings
                    .into_iter()
                    .map(|finding| ScanFinding { finding, locator: locator.clone() }),
            );
        }
        scan
    }
}

/// Returns whether `byte` is a control character, an `@`, or the first UTF-8 byte of an invisible character.
fn may_start_finding(byte: u8) -> bool {
    let is_control = matches!(byte, 0..=8 | 0x0b | 0x0c | 0x0e..=0x1f | 0x7f);
    is_control || matches!(byte, b'@' | 0xc2 | 0xe2 | 0xef | 0xf3)
}

/// Returns the `text` field of `line`, which is line `number` of a JSON Lines file.
fn parse_text_line(line: &str, file_name: &str, number: usize) -> Result<String, Diagnostic> {
    #[derive(Deserialize)]
    struct Line {
        text: String,
    }

    let error = match serde_json::from_str::<Line>(line) {
        Ok(line) => return Ok(line.text),
        Err(error) => error,
    };
    let location = SourceLocation {
        file: file_name.to_owned(),
        line: number,
        column: error.column().max(1),
        excerpt: None,
    };
    // The parser's own message is not used, because it may quote the line.
    let message = format!("{file_name}, line {number}: this is not an object with a `text`");
    Err(Diagnostic::error(Code::JsonSyntax, message)
        .hint(r#"write each line as {"text": "…"}"#)
        .at(Some(location)))
}
