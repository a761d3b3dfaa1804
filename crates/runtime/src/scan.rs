//! The guard on its own, under the policy of the settings.

use cuecard_compiler::{Attachment, Locale};
use cuecard_core::{Code, Diagnostic, Item, Locator, Reservation, Row, SourceLocation};
use cuecard_guard::{Channel, Finding, Level, Masks, Sanitizer, ScanInput};
use cuecard_intake::Grain;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::options::Options;
use crate::runtime::Runtime;

/// What the guard makes of one text or file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Scan {
    /// That of its gravest finding.
    pub level: Level,
    /// In order.
    pub findings: Vec<Spotted>,
    /// The text with whatever the policy masks or blocks replaced.
    pub masked: String,
    /// What could not be read of a file, and so was not scanned.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Diagnostic>,
}

/// One finding of a [`Scan`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Spotted {
    /// What it is, and where.
    #[serde(flatten)]
    pub finding: Finding,
    /// In a PDF or an Office file, the chunk that its offsets are in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub locator: Option<Locator>,
}

impl Runtime {
    /// Scans `text`.
    pub fn scan(&self, text: &str, channel: Channel) -> Scan {
        self.scan_all([(None, text, None)], channel)
    }

    /// The like of [`Self::scan`] that first reserves the memory for it. The reservation also covers the result as JSON.
    pub fn scan_within_budget(
        &self,
        text: &str,
        channel: Channel,
    ) -> Result<(Scan, Reservation), Diagnostic> {
        // Each invisible character, address and number may be a finding.
        let may_start_finding = |byte: &u8| matches!(byte, 0..=8 | 0x0b | 0x0c | 0x0e..=0x1f | 0x7f | b'@' | 0xc2 | 0xe2 | 0xef | 0xf3);
        let findings = text.bytes().filter(may_start_finding).count()
            + text.bytes().filter(u8::is_ascii_digit).count() / 10;
        let memory = Reservation::default();
        memory.grow(6 * text.len() + 500 * findings, "the scan")?;
        Ok((self.scan(text, channel), memory))
    }

    /// Scans a text format as the text that it is. A PDF or an Office file is scanned chunk by chunk, and
    /// always as a document.
    pub fn scan_file(
        &self,
        file: &Attachment,
        channel: Channel,
        options: &Options,
    ) -> Result<Scan> {
        let limits = &self.settings().limits;
        let scan = self.host(options, None).with_file(file, file.file_name(), |file| {
            if !cuecard_intake::is_binary(&cuecard_intake::media_type(file, limits)?) {
                return self
                    .scan_within_budget(&cuecard_intake::decode(file)?, channel)
                    .map(|(scan, _)| scan);
            }
            let source = cuecard_intake::read(file, Grain::Size, limits)?;
            if source.image().is_some() {
                let message = format!("{} is an image, and the guard reads only text", file.name);
                return Err(Diagnostic::error(Code::UnsupportedMedia, message));
            }
            let heads = source.tables().map(|table| {
                let lines: Vec<_> = table
                    .title
                    .iter()
                    .map(|cells| cells.join(", "))
                    .chain([table.header()])
                    .collect();
                (table.place.clone(), lines.join("\n"), None)
            });
            let chunks = (0..source.len()).map(|index| source.item(index)).map(|item| {
                (
                    Some(item.locator()),
                    item.text().into_owned(),
                    if let Item::Row(row) = item { Some(row) } else { None },
                )
            });
            let scan = self.scan_all(heads.chain(chunks), Channel::Document);
            Ok(Scan { warnings: source.warnings.clone(), ..scan })
        });
        Ok(scan?)
    }

    /// Scans the `text` of each line of a JSON Lines file. Blank lines are passed over.
    pub fn scan_lines(
        &self,
        file: &Attachment,
        channel: Channel,
        options: &Options,
    ) -> Result<impl Iterator<Item = Scan> + use<'_>> {
        #[derive(Deserialize)]
        struct Line {
            text: String,
        }
        let texts = self.host(options, None).with_file(file, file.file_name(), |file| {
            let parse = |(line, number)| {
                serde_json::from_str::<Line>(line).map(|line| line.text).map_err(|error| {
                    // The parser's own message may quote the line.
                    let place = SourceLocation {
                        file: file.name.to_owned(),
                        line: number,
                        column: error.column().max(1),
                        excerpt: None,
                    };
                    Diagnostic::error(
                        Code::JsonSyntax,
                        format!(
                            "{}, line {number}: this is not an object with a `text`",
                            file.name
                        ),
                    )
                    .hint(r#"write each line as {"text": "…"}"#)
                    .at(Some(place))
                })
            };
            cuecard_intake::decode(file)?
                .lines()
                .zip(1..)
                .filter(|(line, _)| !line.trim().is_empty())
                .map(parse)
                .collect::<Result<Vec<_>, _>>()
        })?;
        Ok(texts.into_iter().map(move |text| self.scan(&text, channel)))
    }

    fn scan_all<'a>(
        &self,
        texts: impl IntoIterator<Item = (Option<Locator>, impl AsRef<str>, Option<Row<'a>>)>,
        channel: Channel,
    ) -> Scan {
        let (masks, mut scan) = (Masks::new(self.mask_key()), Scan::default());
        let screen = Sanitizer {
            guard: &self.settings().guard,
            scans: &self.cache.scans,
            masks: &masks,
            removed: Locale::En.removed(),
        };
        for (locator, text, row) in texts {
            let screened =
                screen.screen(&ScanInput { row, ..ScanInput::new(text.as_ref(), channel) });
            scan.level = scan.level.max(screened.level());
            scan.masked.extend([&*screened.text, if locator.is_some() { "\n" } else { "" }]);
            scan.findings.extend(
                screened
                    .findings
                    .into_iter()
                    .map(|finding| Spotted { finding, locator: locator.clone() }),
            );
        }
        scan
    }
}
