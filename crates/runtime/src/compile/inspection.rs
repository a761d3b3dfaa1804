//! Shows how a file is parsed into chunks, and whether a model can accept it.

use cuecard_compiler::Attachment;
use cuecard_core::{Chunk, Code, Diagnostic, Row, Source, SourceBlock, format_count};
use cuecard_intake::{File, JsonSplit, Route, RouteStatus};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer};
use serde_with::skip_serializing_none;
use std::borrow::Cow;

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
                let accepts_images = model.as_ref().is_some_and(|model| model.supports_images());
                let file = &File { accepts_images, ..*file };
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

/// A file's media type and the chunks that it would contribute to a prompt.
#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Inspection")]
struct InspectionJson<'a> {
    media_type: &'a str,
    warnings: &'a [Diagnostic],
    /// How the file would be sent to the model, if a model was specified.
    route: Option<&'a Route>,
    /// The lines above the header, if the file is one table.
    title: Option<&'a [Vec<String>]>,
    /// The column names, if the file is one table.
    columns: Option<&'a [String]>,
    /// The tables in a file that has more than one, or has other content too.
    tables: Option<Vec<TableJson<'a>>>,
    #[serde(serialize_with = "serialize_chunks")]
    #[serialize_always]
    #[schemars(with = "Vec<Chunk<'static>>")]
    chunks: Option<&'a Source>,
}

/// The position and the header of a table.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "TableHeader")]
struct TableJson<'a> {
    locator: Option<String>,
    title: &'a [Vec<String>],
    columns: &'a [String],
}

/// Serializes the chunks one at a time, because all of a table's chunks together are many times its size.
fn serialize_chunks<S: Serializer>(
    source: &Option<&Source>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(source.iter().flat_map(|source| source.chunks()))
}

impl Serialize for Inspection {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let source = self.source.as_ref();
        let only_table = match source.map(Source::blocks) {
            Some([SourceBlock::Table(table)]) if table.locator.is_none() => Some(table),
            _ => None,
        };
        let tables = source.into_iter().flat_map(Source::tables).map(|table| TableJson {
            locator: table.locator.as_ref().map(ToString::to_string),
            title: &table.title,
            columns: &table.columns,
        });
        let tables = Vec::from_iter(tables);
        let json = InspectionJson {
            media_type: &self.media_type,
            warnings: self.warnings(),
            route: self.route.as_ref(),
            title: only_table.map(|table| &table.title[..]),
            columns: only_table.map(|table| &table.columns[..]),
            tables: (only_table.is_none() && !tables.is_empty()).then_some(tables),
            chunks: source,
        };
        json.serialize(serializer)
    }
}

impl JsonSchema for Inspection {
    fn schema_name() -> Cow<'static, str> {
        InspectionJson::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        InspectionJson::json_schema(generator)
    }
}
