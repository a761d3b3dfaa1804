//! XLSX, streamed cell by cell.

use std::borrow::Cow;

use cuecard_core::Diagnostic;
use foldhash::HashMap;

use super::{Format, Sheet, Style};
use crate::grid::Area;
use crate::inline::{Look, finished};
use crate::job::Job;
use crate::office::package::Package;
use crate::office::xml::{Tag, Xml};

/// What the sheets of a workbook share.
struct Workbook {
    strings: Vec<String>,
    styles: Vec<Style>,
    is_1904: bool,
    /// Whether it asks to be calculated on opening, as programs that cannot calculate do.
    is_stale: bool,
}

pub(crate) fn sheets(bytes: &[u8], job: &mut Job) -> Result<Vec<Sheet>, Diagnostic> {
    let mut package = Package::open(bytes, job)?;
    let (main, parts) = package.main(job)?;
    let strings = package.read_related(&parts, "sharedStrings", job, |xml, root, _| {
        std::iter::from_fn(|| xml.child(root).map(|item| rich_text(xml, &item))).collect()
    })?;
    let styles = package.read_related(&parts, "styles", job, |xml, root, _| styles(xml, root))?;
    let mut workbook = Workbook { strings, styles, is_1904: false, is_stale: false };
    let listed = package.read(&main, job, |xml, root, _| workbook.list_sheets(xml, root))?;
    let read = |(id, mut sheet): (String, Sheet)| {
        let part = parts
            .by_id(&id)
            .ok_or_else(|| job.damaged(format!("the sheet {} is missing", sheet.name)))?;
        package.read(part, job, |xml, root, job| workbook.fill(&mut sheet, xml, root, job))??;
        let related = package.relationships(part, job)?;
        sheet.comments = package.read_related(&related, "comments", job, |xml, root, _| {
            std::iter::from_fn(|| xml.find(root, "comment")).count()
        })?;
        Ok(sheet)
    };
    listed.into_iter().map(read).collect()
}

impl Workbook {
    /// Each sheet, still empty, with the id of its part.
    fn list_sheets(&mut self, xml: &mut Xml<'_>, root: &Tag<'_>) -> Vec<(String, Sheet)> {
        let mut sheets = Vec::new();
        while let Some(tag) = xml.descendant(root) {
            match tag.name() {
                "workbookPr" => self.is_1904 |= tag.flag("date1904") == Some(true),
                "calcPr" => self.is_stale = tag.flag("fullCalcOnLoad") == Some(true),
                "sheet" => {
                    let name = unescaped(tag.get("name").unwrap_or_default().into_owned());
                    let is_hidden = tag.get("state").is_some_and(|state| state != "visible");
                    let id = tag.relationship("id").filter(|id| !id.is_empty());
                    sheets.extend(id.map(|id| (id, Sheet { name, is_hidden, ..Sheet::default() })));
                }
                _ => {}
            }
        }
        sheets
    }

    fn fill(
        &self,
        sheet: &mut Sheet,
        xml: &mut Xml<'_>,
        root: &Tag<'_>,
        job: &mut Job,
    ) -> Result<(), Diagnostic> {
        // Rows and cells need not say where they are, and then follow the one before.
        let (mut next_row, mut row, mut column) = (0_u32, 0, 0);
        let (mut stored, plain) = (String::new(), Style::default());
        while let Some(tag) = xml.descendant(root) {
            match tag.name() {
                "c" => {
                    (row, column) =
                        tag.get("r").and_then(|at| position(&at)).unwrap_or((row, column));
                    let style =
                        self.styles.get(tag.parsed("s").unwrap_or(0_usize)).unwrap_or(&plain);
                    let (text, is_uncalculated) = self
                        .cell(xml, &tag, &style.format, &mut stored)
                        .map_err(|cause| job.damaged(cause))?;
                    if is_uncalculated {
                        sheet.uncalculated.push(tag.get("r").unwrap_or_default().into_owned());
                    }
                    sheet.set((row, column), &text, style, job)?;
                    column = column.saturating_add(1);
                }
                "row" => {
                    row = tag.parsed("r").map_or(next_row, |number: u32| number.saturating_sub(1));
                    (next_row, column) = (row.saturating_add(1), 0);
                    sheet.hides_cells |= tag.flag("hidden") == Some(true);
                }
                "col" => sheet.hides_cells |= tag.flag("hidden") == Some(true),
                "mergeCell" => tag
                    .get("ref")
                    .and_then(|range| area(&range))
                    .into_iter()
                    .for_each(|area| sheet.grid.merge(area)),
                _ => {}
            }
        }
        Ok(())
    }

    /// A cell's text, and whether that is a formula in place of its result.
    fn cell<'a>(
        &'a self,
        xml: &mut Xml<'_>,
        cell: &Tag<'_>,
        format: &Format,
        stored: &'a mut String,
    ) -> Result<(Cow<'a, str>, bool), &'static str> {
        stored.clear();
        let mut formula = None;
        while let Some(tag) = xml.child(cell) {
            match tag.name() {
                "v" => xml.push_text(&tag, stored),
                "is" => return Ok((rich_text(xml, &tag).into(), false)),
                "f" => formula = Some(xml.text(&tag)),
                _ => {}
            }
        }
        let kind = cell.get("t").unwrap_or_default();
        // XlsxWriter stores 0 as the result of every formula.
        let lacks_result = (stored.is_empty() && kind != "str") || (self.is_stale && stored == "0");
        if let Some(formula) = formula.filter(|_| lacks_result) {
            return Ok((format!("={formula}").into(), true));
        }
        let text = match &*kind {
            _ if stored.is_empty() => "".into(),
            "s" => {
                let string =
                    stored.trim().parse().ok().and_then(|index: usize| self.strings.get(index));
                string.ok_or("a cell refers to a text that is not there")?.into()
            }
            "b" => if matches!(&**stored, "0" | "false") { "FALSE" } else { "TRUE" }.into(),
            "d" => super::iso_moment(stored).into(),
            "str" | "e" | "inlineStr" => unescaped(stored.clone()).into(),
            _ => format.show(stored, self.is_1904).into(),
        };
        Ok((text, false))
    }
}

fn styles(xml: &mut Xml<'_>, root: &Tag<'_>) -> Vec<Style> {
    let (mut own, mut numbers, mut fonts) = (HashMap::default(), Vec::new(), Vec::new());
    while let Some(list) = xml.child(root) {
        while let Some(tag) = xml.child(&list) {
            let id: u32 = tag.parsed("numFmtId").unwrap_or(0);
            match list.name() {
                "numFmts" => {
                    own.insert(id, tag.get("formatCode").unwrap_or_default().into_owned());
                }
                "fonts" => fonts
                    .push(xml.find(&tag, "b").is_some_and(|bold| bold.flag("val") != Some(false))),
                "cellXfs" => numbers.push((id, tag.parsed("fontId").unwrap_or(0))),
                _ => {}
            }
        }
    }
    Style::all(&numbers, &own, &fonts)
}

fn rich_text(xml: &mut Xml<'_>, parent: &Tag<'_>) -> String {
    let (mut text, mut look, mut has_runs) = (String::new(), Look::default(), false);
    while let Some(tag) = xml.descendant(parent) {
        match tag.name() {
            "t" => look.push(&mut text, |text| xml.push_text(&tag, text)),
            "r" => (look, has_runs) = (Look::default(), true),
            "vertAlign" => look.is_raised = tag.get("val").is_some_and(|to| to == "superscript"),
            "strike" => look.is_struck = tag.flag("val").unwrap_or(true),
            // How a Japanese word was typed, which is not shown.
            "rPh" => xml.skip(&tag),
            _ => {}
        }
    }
    unescaped(if has_runs { finished(text) } else { text })
}

/// `text` with each `_x000D_` as the character that XML could not hold.
fn unescaped(text: String) -> String {
    if !text.contains("_x") {
        return text;
    }
    // They are units of UTF-16, so an emoji takes two.
    let (mut units, mut rest) = (Vec::new(), &*text);
    while let Some((before, after)) = rest.split_once("_x") {
        let unit =
            after.get(..5).and_then(|code| u16::from_str_radix(code.strip_suffix('_')?, 16).ok());
        units.extend(before.encode_utf16());
        match unit {
            Some(unit) => units.push(unit),
            None => units.extend("_x".encode_utf16()),
        }
        rest = if unit.is_some() { &after[5..] } else { after };
    }
    String::from_utf16_lossy(&units) + rest
}

/// The row and column of `B3`, from 0.
fn position(reference: &str) -> Option<(u32, u32)> {
    let (letters, digits) = reference.split_at(reference.find(|c: char| c.is_ascii_digit())?);
    let add =
        |column: u32, letter: char| column.checked_mul(26)?.checked_add(letter.to_digit(36)? - 9);
    let column = letters.chars().filter(|&c| c != '$').try_fold(0, add)?;
    Some((digits.parse::<u32>().ok()?.checked_sub(1)?, column.checked_sub(1)?))
}

fn area(range: &str) -> Option<Area> {
    let (first, last) = range.split_once(':')?;
    let ((top, left), (bottom, right)) = (position(first)?, position(last)?);
    Some(Area { top, left, bottom, right })
}
