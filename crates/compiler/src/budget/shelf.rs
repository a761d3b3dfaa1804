//! One source within a section: the chunks that were taken from it, how they are shown to the
//! model, and how they are accounted for.
//!
//! ```text
//! <data document="orders.csv">
//! order_id,customer,amount
//! [orders.csv#row:1742] A-1742,C-0417,89.90
//! </data>
//! (1 of 300 rows shown; do not count or total them.)
//! ```

use std::cell::OnceCell;
use std::collections::BTreeMap;

use base64::Engine as _;
use cuecard_core::{Body, Diagnostic, ImageUrl, Role, grouped};

use super::supply::{Ledger, Meter};
use super::truncate::longest_start;
use crate::emit::{Draft, image_detail};
use crate::intake::Offer;
use crate::manifest::{Piece, Reason};
use crate::render::{Fence, escape_name};
use crate::wording::{CUT, Unit};

/// The most that a hash of 16 digits adds to two markers, which is paid by a text that needs one.
const HASHED_MARKERS: usize = 36;

/// A chunk as it is sent.
pub(super) struct Line {
    text: String,
    pub(super) tokens: usize,
    cut: Option<Reason>,
    defused: usize,
}

pub(super) struct Shelf<'a> {
    meter: Meter<'a>,
    offer: Offer,
    unit: Unit,
    is_fenced: bool,
    has_note: bool,
    /// By index, which is the order of sending.
    lines: BTreeMap<u32, Line>,
    line_tokens: usize,
    /// Counted once the source is first tried.
    frame: OnceCell<Frame>,
}

/// The tokens of what stands around a source's chunks.
#[derive(Clone, Copy)]
struct Frame {
    fence_and_head: usize,
    note: usize,
}

impl<'a> Shelf<'a> {
    pub(super) fn new(offer: Offer, meter: Meter<'a>, is_fenced: bool, has_note: bool) -> Self {
        let unit = match &offer.source.body {
            Body::Table(_) => Unit::Rows,
            Body::Json(values) if offer.eligible.iter().all(|&i| values[i as usize].is_record) => {
                Unit::Rows
            }
            Body::Json(_) => Unit::Values,
            Body::Passages(_) | Body::Image(_) => Unit::Prose,
        };
        Self {
            meter,
            offer,
            unit,
            is_fenced,
            has_note,
            lines: BTreeMap::new(),
            line_tokens: 0,
            frame: OnceCell::new(),
        }
    }

    pub(super) fn taken(&self) -> usize {
        self.lines.len()
    }

    pub(super) fn eligible(&self) -> usize {
        self.offer.eligible.len()
    }

    pub(super) fn is_image(&self) -> bool {
        matches!(self.offer.source.body, Body::Image(_))
    }

    pub(super) fn has(&self, chunk: u32) -> bool {
        self.lines.contains_key(&chunk)
    }

    pub(super) fn untaken(&self) -> impl Iterator<Item = u32> {
        self.offer.eligible.iter().copied().filter(|&chunk| !self.has(chunk))
    }

    pub(super) fn tokens(&self) -> usize {
        self.tokens_with(0)
    }

    /// Its tokens once `more` chunks are taken, without those chunks' own.
    pub(super) fn tokens_with(&self, more: usize) -> usize {
        let taken = self.taken() + more;
        if taken == 0 {
            return 0;
        }
        let &Frame { fence_and_head, note } = self.frame.get_or_init(|| {
            let head = self.head(&mut 0);
            let fence =
                self.fence(&head).map(|fence| format!("{}\n{}\n\n", fence.open, fence.close));
            let count =
                |text: Option<String>| text.map_or(0, |text| self.meter.counter.text(&text));
            Frame {
                fence_and_head: count(fence) + count(Some(head)),
                note: count(self.note(self.eligible())),
            }
        });
        fence_and_head + self.line_tokens + if taken < self.eligible() { note } else { 0 }
    }

    pub(super) fn put(&mut self, chunk: u32, line: Line) {
        self.line_tokens += line.tokens;
        self.lines.insert(chunk, line);
    }

    pub(super) fn remove(&mut self, chunk: u32) {
        self.line_tokens -= self.lines.remove(&chunk).map_or(0, |line| line.tokens);
    }

    /// The chunk as it would be sent, if that is within `limit` tokens.
    pub(super) fn whole(&self, chunk: u32, limit: usize) -> Option<Line> {
        self.line(chunk, &self.offer.source.text(chunk as usize), limit)
    }

    /// As much of the chunk as is within `limit` tokens. Only prose and code are cut: half a row or
    /// half a record would show wrong values.
    pub(super) fn truncated(&self, chunk: u32, limit: usize, reason: Reason) -> Option<Line> {
        let text =
            Some(self.offer.source.text(chunk as usize)).filter(|_| self.unit == Unit::Prose)?;
        let start = |bytes| self.line(chunk, &[&text[..bytes], CUT].concat(), limit);
        let line = start(longest_start(&text, |bytes| start(bytes).is_some())?)?;
        Some(Line { cut: Some(reason), ..line })
    }

    fn line(&self, chunk: u32, text: &str, limit: usize) -> Option<Line> {
        let source = &self.offer.source;
        let label = format!("[{}#{}]", escape_name(&source.name), source.locator(chunk as usize));
        let (text, picture) = match &source.body {
            Body::Image(image) => {
                (format!("{label}\n"), self.meter.counter.image(image.width, image.height))
            }
            Body::Passages(passages) => {
                let trail = passages[chunk as usize].headings.join(" > ");
                let label = if trail.is_empty() { label } else { format!("{label} {trail}") };
                (format!("{label}\n{}\n", text.trim_end_matches('\n')), 0)
            }
            _ => (format!("{label} {text}\n"), 0),
        };
        let mut defused = 0;
        let text = self.meter.shield.defuse(&text, &mut defused).into_owned();
        let extra =
            picture + if self.is_fenced && Fence::occurs_in(&text) { HASHED_MARKERS } else { 0 };
        let tokens = extra + self.meter.counter.text_within(&text, limit.checked_sub(extra)?)?;
        Some(Line { text, tokens, cut: None, defused })
    }

    /// A table's title and header, which are sent once.
    fn head(&self, defused: &mut usize) -> String {
        let Body::Table(table) = &self.offer.source.body else { return String::new() };
        let title = table
            .title
            .iter()
            .filter(|cells| !self.offer.withholds(cells))
            .map(|cells| cells.join(", "));
        let head: String = title.chain([table.header()]).map(|line| line + "\n").collect();
        self.meter.shield.defuse(&head, defused).into_owned()
    }

    fn fence(&self, content: &str) -> Option<Fence> {
        let name = self.meter.shield.defuse(&self.offer.source.name, &mut 0);
        self.is_fenced.then(|| Fence::new("document", &name, content))
    }

    fn note(&self, shown: usize) -> Option<String> {
        self.has_note.then(|| self.meter.locale.partial_source(self.unit, shown, self.eligible()))
    }

    pub(super) fn write(&self, role: Role, separator: &str, draft: &mut Draft) {
        let mut content = self.head(&mut 0);
        content.extend(self.lines.values().map(|line| &*line.text));
        let fence = self.fence(&content);
        match &fence {
            Some(fence) => draft.text(role, separator, &format!("{}\n{content}", fence.open)),
            None => draft.text(role, separator, content.strip_suffix('\n').unwrap_or(&content)),
        }
        if let Body::Image(image) = &self.offer.source.body {
            let mut url = format!("data:{};base64,", self.offer.source.media_type);
            base64::prelude::BASE64_STANDARD.encode_string(&image.bytes, &mut url);
            let detail = image_detail(self.meter.counter.model());
            draft.image(role, ImageUrl { url, detail, size: Some((image.width, image.height)) });
        }
        if let Some(fence) = fence {
            draft.text(role, "", &fence.close);
        }
        // Outside the fence, where the source cannot forge it.
        if let Some(note) = self.note(self.taken()).filter(|_| self.taken() < self.eligible()) {
            draft.text(role, "\n", &note);
        }
    }

    pub(super) fn account(
        &self,
        section: &std::sync::Arc<str>,
        refusal: Reason,
        ledger: &mut Ledger,
    ) {
        let Offer { source, eligible, .. } = &self.offer;
        let piece = Piece::of(section, &source.name, Some(&source.version));
        let locator = |chunk: u32| source.locator(chunk as usize);
        let mut defused_in_head = 0;
        self.head(&mut defused_in_head);
        // A run passes over the rows that failed `where`, which have one entry of their own.
        for run in eligible.chunk_by(|&a, &b| !self.has(a) && !self.has(b)) {
            let piece = piece.at(locator(run[0]).through(&locator(run[run.len() - 1])));
            match self.lines.get(&run[0]) {
                Some(line) => {
                    let defused = line.defused + std::mem::take(&mut defused_in_head);
                    ledger.push_sent(piece.sent(line.tokens, line.cut), defused);
                }
                None => ledger.pieces.push(piece.dropped(refusal, run.len())),
            }
        }
        if source.is_empty() {
            ledger.pieces.push(piece.dropped(Reason::Empty, 1));
        } else if eligible.len() < source.len() {
            ledger.pieces.push(piece.dropped(Reason::Where, source.len() - eligible.len()));
        }
        if let Body::Table(table) = &source.body
            && let lines @ 1.. =
                table.title.iter().filter(|cells| self.offer.withholds(cells)).count()
        {
            ledger.pieces.push(
                Piece::of(section, &source.name, Some(&source.version))
                    .at("title")
                    .dropped(Reason::Where, lines),
            );
        }
        ledger.warnings.extend(source.warnings.iter().cloned().chain(self.shortfall(refusal)));
    }

    fn shortfall(&self, refusal: Reason) -> Option<Diagnostic> {
        let (name, unit) = (&self.offer.source.name, self.unit.noun());
        let cut = self.lines.values().find_map(|line| line.cut);
        let (code, what) = match (self.taken(), self.eligible()) {
            _ if self.offer.source.is_empty() => return None,
            (_, 0) => ("no-rows", "no row passes `where`".to_owned()),
            (0, _) => ("source-dropped", format!("none of it is sent ({})", refusal.describe())),
            (taken, all) if taken < all => {
                let (taken, all) = (grouped(taken), grouped(all));
                (
                    "partial-source",
                    format!("{taken} of {all} {unit} are sent ({})", refusal.describe()),
                )
            }
            _ => ("partial-source", format!("it is truncated ({})", cut?.describe())),
        };
        Some(Diagnostic::warning(code, format!("{name}: {what}")))
    }
}
