//! Shows how a file is parsed into chunks, and whether a model can accept it.

use cuecard_compiler::Attachment;
use cuecard_core::{Code, Diagnostic, Row, Source, SourceBlock, Table, format_count};
use cuecard_intake::{JsonSplit, Route, RouteStatus};
use serde::ser::SerializeMap as _;
use serde::{Serialize, Serializer};
use serde_json::json;

use crate::Result;
use crate::config::Options;
use crate::runtime::Runtime;

/// A file's media type and the chunks that it would contribute to a prompt.
#[derive(Debug, Clone, PartialEq)]
pub struct Inspection {
    /// The detected media type.
    pub media_type: String,
    /// The parsed file, or `None` if there is no parser for its type.
    pub source: Option<Source>,
    /// How the file would be sent to the model, if a model was specified.
    pub route: Option<Route>,
    json_size: usize,
}

impl Runtime {
    /// Parses a file into chunks. If `options` names a model, it also reports how the file would be sent to it.
    pub fn inspect(&self, file: &Attachment, options: &Options) -> Result<Inspection> {
        let model = options.model.as_ref().map(|id| self.model_info(id)).transpose()?;
        let limits = &self.settings().limits;
        let inspection =
            self.environment(options, None).with_file(file, file.file_name(), |file| {
                let media_type = cuecard_intake::media_type(file, limits)?;
                let route = model.map(|model| cuecard_intake::route(&media_type, &model));
                let source = match cuecard_intake::read(file, JsonSplit::Size, limits) {
                    Ok(source) => Some(source),
                    // The route already reports that the type is unsupported, which is what the caller asked.
                    Err(error) if route.is_some() && error.code == Code::UnsupportedMedia => None,
                    Err(error) => return Err(error),
                };
                let json_size = match &source {
                    Some(source) => check_expansion(source, |row| row.cell_count())?,
                    None => 0,
                };
                Ok(Inspection { media_type, source, route, json_size })
            })?;
        Ok(inspection)
    }

    /// Returns how files of `media_type` are sent to `model`, or why they cannot be.
    pub fn route(&self, media_type: &str, model: &str) -> Result<Route> {
        Ok(cuecard_intake::route(media_type, &self.model_info(model)?))
    }
}

impl Inspection {
    /// Whether the file can be sent. This is true if no model was specified.
    pub fn is_ready(&self) -> bool {
        self.route.as_ref().is_none_or(|route| route.status == RouteStatus::Ready)
    }

    /// Returns the warnings from parsing the file.
    pub fn warnings(&self) -> &[Diagnostic] {
        self.source.as_ref().map_or(&[], |source| &source.warnings)
    }

    /// Returns the estimated size of this inspection as JSON, in bytes.
    pub fn json_size(&self) -> usize {
        self.json_size
    }
}

/// Estimates the size of `source` in bytes when every chunk repeats the file name, and every row repeats as many
/// column names as `column_count` returns for it.
///
/// # Errors
/// Fails if that is far larger than the file, as happens with a huge header above many tiny rows.
pub(super) fn check_expansion(
    source: &Source,
    column_count: impl Fn(Row<'_>) -> usize,
) -> Result<usize, Diagnostic> {
    const FIELD_OVERHEAD_BYTES: usize = 32;
    const ALWAYS_ALLOWED_BYTES: usize = 32 << 20;
    const MAX_EXPANSION_FACTOR: usize = 100;
    let mut bytes = source.len() * (source.name.len() + FIELD_OVERHEAD_BYTES);
    for table in source.tables() {
        // `sizes[n]` is the total size of the first `n` column names.
        let mut sizes = vec![0];
        for name in &table.columns {
            sizes.push(sizes[sizes.len() - 1] + name.len() + FIELD_OVERHEAD_BYTES);
        }
        bytes += (0..table.len())
            .map(|index| sizes[column_count(table.row(index)).min(table.columns.len())])
            .sum::<usize>();
    }
    if bytes <= ALWAYS_ALLOWED_BYTES.max(MAX_EXPANSION_FACTOR * source.memory_bytes()) {
        return Ok(bytes + 2 * source.memory_bytes());
    }
    let message = format!(
        "{} would take {} MB with its column names repeated for each row",
        source.name,
        format_count(bytes >> 20)
    );
    Err(Diagnostic::error(Code::FileTooLarge, message)
        .hint("remove the unused columns, or shorten their names"))
}

impl Serialize for Inspection {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Chunks are serialized one at a time, because all of a table's chunks together are many times its size.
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
            // A file that is one table, such as a CSV file, has its columns at the top level.
            Some((_, [SourceBlock::Table(table)])) if table.locator.is_none() => {
                map.serialize_entry("title", &table.title)?;
                map.serialize_entry("columns", &table.columns)?;
            }
            Some((source, _)) if source.tables().next().is_some() => {
                let describe = |table: &Table| json!({"locator": table.locator, "title": table.title, "columns": table.columns});
                map.serialize_entry("tables", &source.tables().map(describe).collect::<Vec<_>>())?;
            }
            _ => {}
        }
        map.serialize_entry("chunks", &Chunks(self.source.as_ref()))?;
        map.end()
    }
}
