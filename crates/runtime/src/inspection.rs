//! What `inspect` finds.

use cuecard_core::{Block, Code, Diagnostic, Row, Source, Table, format_count};
use cuecard_intake::{Route, RouteStatus};
use serde::ser::SerializeMap as _;
use serde::{Serialize, Serializer};
use serde_json::json;

/// What a file is, and how it would be offered to the budget.
#[derive(Debug, Clone, PartialEq)]
pub struct Inspection {
    /// What it is.
    pub media_type: String,
    /// Its chunks; none if it has no parser.
    pub source: Option<Source>,
    /// How it reaches the model, if one was named.
    pub route: Option<Route>,
}

impl Inspection {
    /// Whether the file can be sent, as far as is known.
    pub fn is_ready(&self) -> bool {
        self.route.as_ref().is_none_or(|route| route.status == RouteStatus::Ready)
    }

    /// What was odd about the file.
    pub fn warnings(&self) -> &[Diagnostic] {
        self.source.as_ref().map_or(&[], |source| &source.warnings)
    }
}

/// The size of `source` once each row repeats the names of so many `columns`, and each chunk the file's name.
///
/// # Errors
/// If that is out of all proportion to the file, as with a huge header over many tiny rows.
pub(crate) fn check_expansion(
    source: &Source,
    columns: impl Fn(Row<'_>) -> usize,
) -> Result<usize, Diagnostic> {
    const FIELD_BYTES: usize = 32;
    const ALWAYS_ALLOWED: usize = 32 << 20;
    const MAX_FACTOR: usize = 100;
    let mut bytes = source.len() * (source.name.len() + FIELD_BYTES);
    for table in source.tables() {
        let mut sizes = vec![0];
        for name in &table.columns {
            sizes.push(sizes[sizes.len() - 1] + name.len() + FIELD_BYTES);
        }
        bytes += (0..table.len())
            .map(|index| sizes[columns(table.row(index)).min(table.columns.len())])
            .sum::<usize>();
    }
    if bytes <= ALWAYS_ALLOWED.max(MAX_FACTOR * source.weight()) {
        return Ok(bytes + 2 * source.weight());
    }
    let message = format!(
        "{} would take {} MB with its column names repeated for each row",
        source.name,
        format_count(bytes >> 20)
    );
    Err(Diagnostic::error(Code::FileTooLarge, message)
        .hint("remove the unused columns, or shorten their names"))
}

impl Inspection {
    /// About how many bytes its JSON has.
    pub fn json_size(&self) -> Result<usize, Diagnostic> {
        self.source.as_ref().map_or(Ok(0), |source| check_expansion(source, |row| row.cell_count()))
    }
}

impl Serialize for Inspection {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Chunks are made one at a time: all at once, a table's would be many times its size.
        struct Chunks<'a>(Option<&'a Source>);

        impl Serialize for Chunks<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_seq(self.0.into_iter().flat_map(Source::chunks))
            }
        }

        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("media_type", &self.media_type)?;
        map.serialize_entry("warnings", self.warnings())?;
        if let Some(route) = &self.route {
            map.serialize_entry("route", route)?;
        }
        match self.source.as_ref().map(|source| (source, source.blocks())) {
            Some((_, [Block::Table(table)])) if table.place.is_none() => {
                map.serialize_entry("title", &table.title)?;
                map.serialize_entry("columns", &table.columns)?;
            }
            Some((source, _)) if source.tables().next().is_some() => {
                let describe = |table: &Table| json!({"locator": table.place, "title": table.title, "columns": table.columns});
                map.serialize_entry("tables", &source.tables().map(describe).collect::<Vec<_>>())?;
            }
            _ => {}
        }
        map.serialize_entry("chunks", &Chunks(self.source.as_ref()))?;
        map.end()
    }
}
