//! The `export` and `import` commands.

use std::io::{self, BufWriter};
use std::path::PathBuf;

use cuecard::{Engine, Result};
use serde_json::json;

use crate::args::Transfer;
use crate::display::quantity;
use crate::output::Output;

impl Transfer {
    pub(crate) fn run(&self, engine: &Engine, output: Output) -> Result<()> {
        match self {
            Self::Export { file } => match file_path(file.as_ref()) {
                Some(file) => print_row_count("exported", engine.export_file(file)?, output),
                None => engine.export(&mut BufWriter::new(crate::terminal::stdout())).map(drop),
            },
            Self::Import { file } => {
                let rows = match file_path(file.as_ref()) {
                    Some(file) => engine.import_file(file)?,
                    None => engine.import(&mut io::stdin().lock())?,
                };
                print_row_count("imported", rows, output)
            }
        }
    }
}

/// Returns `file`, or `None` if it is `-`, which stands for standard input or output.
fn file_path(file: Option<&PathBuf>) -> Option<&PathBuf> {
    file.filter(|file| file.as_os_str() != "-")
}

fn print_row_count(verb: &str, rows: u64, output: Output) -> Result<()> {
    output.print_result(&json!({"rows": rows}), |out| {
        writeln!(out, "{} {verb}", quantity(rows as usize, "row"))
    })
}
