//! Reads a Jupyter notebook: its Markdown, its code, and the text of its outputs.

use cuecard_core::{Code, Diagnostic, Locator, Passage, SourceBlock};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::decode::normalize_line_endings;
use crate::job::Job;
use crate::nesting::nest;
use crate::text::{HeadingPath, push_parts};
use crate::{JsonSplit, markdown};

/// The parts of nbformat 4 that have text. Other fields are skipped without being stored.
#[derive(Deserialize)]
struct Notebook {
    cells: Vec<Cell>,
}

#[derive(Deserialize)]
struct Cell {
    cell_type: String,
    #[serde(default)]
    source: Lines,
    #[serde(default)]
    outputs: Vec<Output>,
    attachments: Option<std::collections::BTreeMap<String, IgnoredAny>>,
}

#[derive(Deserialize)]
struct Output {
    /// What the cell printed.
    text: Option<Lines>,
    data: Option<Representations>,
    /// The name and the message of an exception.
    ename: Option<String>,
    evalue: Option<String>,
}

/// The forms in which a result is stored.
#[derive(Deserialize)]
struct Representations {
    #[serde(rename = "text/markdown")]
    markdown: Option<Lines>,
    #[serde(rename = "text/html")]
    html: Option<Lines>,
    #[serde(rename = "text/plain")]
    plain: Option<Lines>,
    #[serde(rename = "image/png")]
    png: Option<IgnoredAny>,
    #[serde(rename = "image/jpeg")]
    jpeg: Option<IgnoredAny>,
    #[serde(rename = "image/svg+xml")]
    svg: Option<IgnoredAny>,
}

/// Text that is stored either whole or as a list of its lines.
#[derive(Deserialize)]
#[serde(untagged)]
enum Lines {
    Whole(String),
    Split(Vec<String>),
}

impl Default for Lines {
    fn default() -> Self {
        Self::Whole(String::new())
    }
}

impl Lines {
    fn into_text(self) -> String {
        let text = match self {
            Self::Whole(text) => text,
            Self::Split(lines) => lines.concat(),
        };
        normalize_line_endings(text.into()).trim_end().to_owned()
    }
}

pub(crate) fn read(
    text: &str,
    grain: JsonSplit<'_>,
    job: &mut Job,
) -> Result<Vec<SourceBlock>, Diagnostic> {
    let notebook: Notebook = serde_json::from_str(text).map_err(|error| {
        let what = format!("it is not a notebook in nbformat 4: {error}");
        job.error_at(Code::JsonSyntax, error.line(), error.column(), &what)
            .hint("open it in Jupyter and save it again")
    })?;
    let mut blocks = Vec::new();
    let mut heading_path = HeadingPath::default();
    let mut pictures = 0;
    for (cell, number) in notebook.cells.into_iter().zip(1..) {
        job.charge_bytes(size_of::<SourceBlock>())?;
        let source = cell.source.into_text();
        pictures += cell.attachments.map_or(0, |attachments| attachments.len());
        if cell.cell_type == "markdown" {
            let mut inner = markdown::blocks(&source, grain, &mut heading_path);
            nest(&mut inner, &Locator::Cell(number));
            blocks.extend(inner);
            continue;
        }
        let mut text =
            if source.is_empty() { String::new() } else { format!("```\n{source}\n```") };
        for output in cell.outputs {
            match output_text(output, job)? {
                Some(output) if output.is_empty() => {}
                Some(output) => text.extend(["\nOutput:\n", &output]),
                None => pictures += 1,
            }
        }
        let mut passages = Vec::new();
        if !text.is_empty() {
            let whole = Passage {
                headings: heading_path.titles().to_vec(),
                ..Passage::at(Locator::Cell(number))
            };
            push_parts(&mut passages, whole, &text);
        }
        blocks.push(SourceBlock::Passages(passages));
    }
    job.warn_omitted(pictures, "pictures are");
    Ok(blocks)
}

/// Returns the text of `output`, or `None` if it is a picture.
fn output_text(output: Output, job: &mut Job) -> Result<Option<String>, Diagnostic> {
    if let Some(name) = output.ename {
        return Ok(Some(format!("{name}: {}", output.evalue.unwrap_or_default())));
    }
    let Some(data) = output.data else {
        return Ok(Some(output.text.unwrap_or_default().into_text()));
    };
    if data.png.or(data.jpeg).or(data.svg).is_some() {
        return Ok(None);
    }
    let text = data.markdown.or(data.plain).unwrap_or_default().into_text();
    // The plain form of a styled table only names its class, as in `<pandas.io.formats.style.Styler>`.
    let is_class_name = text.is_empty() || (text.starts_with('<') && text.ends_with('>'));
    match data.html {
        Some(html) if is_class_name => html_text(html.into_text(), job).map(Some),
        _ => Ok(Some(text)),
    }
}

#[cfg(feature = "html")]
fn html_text(html: String, job: &mut Job) -> Result<String, Diagnostic> {
    let read =
        move |job: &mut Job| Ok(crate::outline::plain(&crate::html::elements(&html, false, job)?));
    let (text, finished) = crate::watchdog::run_with_timeout(job.clone(), read)?;
    *job = finished;
    Ok(text)
}

#[cfg(not(feature = "html"))]
fn html_text(html: String, _: &mut Job) -> Result<String, Diagnostic> {
    Ok(html)
}
