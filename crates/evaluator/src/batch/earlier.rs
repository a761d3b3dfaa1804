//! The results of earlier runs of a batch.
//!
//! A run renames the output that it finds to `OUTPUT.earlier-N`, and copies each result that still matches a row. It deletes that
//! file only once every result in it has been copied. So neither a crash nor a changed prompt loses what was paid for.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read as _, Seek as _, SeekFrom};
use std::path::{Path, PathBuf};

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::disk::{io_error, parent_dir};

use super::format::Format;
use super::output::lock;
use super::rows::parse_fingerprint;

/// Where a result is.
#[derive(Clone, Copy)]
struct Located {
    fingerprint: u64,
    offset: u64,
    length: u32,
    /// The index of its file.
    file: u16,
    is_taken: bool,
}

struct EarlierFile {
    path: PathBuf,
    file: File,
    /// Whether its entries have the format of this run's.
    is_usable: bool,
}

pub(super) struct EarlierResults {
    output: PathBuf,
    /// The output file, if it exists, and then those that were set aside.
    files: Vec<EarlierFile>,
    /// Sorted by fingerprint.
    results: Vec<Located>,
    untaken: usize,
}

fn set_aside_path(output: &Path, number: u32) -> PathBuf {
    output.with_added_extension(format!("earlier-{number}"))
}

/// Lists the files that earlier runs have set aside for `output`.
fn set_aside_files(output: &Path) -> Vec<PathBuf> {
    let entries =
        fs::read_dir(Path::new(".").join(parent_dir(output))).into_iter().flatten().flatten();
    let number_of = |entry: fs::DirEntry| {
        entry.path().extension()?.to_str()?.strip_prefix("earlier-")?.parse().ok()
    };
    let numbers = BTreeSet::from_iter(entries.filter_map(number_of));
    numbers.into_iter().rev().map(|number| set_aside_path(output, number)).collect()
}

impl EarlierResults {
    /// Finds the results for `output`. Fails if that holds anything else, which must not be overwritten.
    pub(super) fn open(output: &Path, format: &Format) -> Result<Self, Diagnostic> {
        let mut earlier =
            Self { output: output.to_owned(), files: Vec::new(), results: Vec::new(), untaken: 0 };
        for path in [output.to_owned()]
            .into_iter()
            .chain(set_aside_files(output))
            .filter(|path| path.exists())
        {
            earlier.add_file(&path, format).map_err(|error| {
                Diagnostic::error(
                    Code::InvalidBatch,
                    format!("cannot continue {}: {error}", path.display()),
                )
                .hint("name another output file")
            })?;
        }
        // The usable results of a fingerprint come first, so that those that are taken always precede the others.
        let files = &earlier.files;
        earlier.results.sort_unstable_by_key(|result| {
            (
                result.fingerprint,
                !files[usize::from(result.file)].is_usable,
                result.file,
                result.offset,
            )
        });
        earlier.untaken = earlier.results.len();
        Ok(earlier)
    }

    fn add_file(&mut self, path: &Path, format: &Format) -> io::Result<()> {
        let file = File::open(path)?;
        lock(&file)?;
        let index = u16::try_from(self.files.len()).map_err(io::Error::other)?;
        let is_usable = format.find_results(&file, &mut |fingerprint, range| {
            let length = u32::try_from(range.end - range.start).unwrap_or(u32::MAX);
            self.results.push(Located {
                fingerprint,
                offset: range.start,
                length,
                file: index,
                is_taken: false,
            });
        })?;
        self.files.push(EarlierFile { path: path.to_owned(), file, is_usable });
        Ok(())
    }

    /// Renames the output file, if there is one, so that this run can write a new one. Returns its permissions.
    pub(super) fn set_output_aside(&mut self) -> Result<Option<fs::Permissions>, Diagnostic> {
        let Some(earlier) = self.files.first_mut().filter(|first| first.path == self.output) else {
            return Ok(None);
        };
        let free_path =
            (1..).map(|number| set_aside_path(&self.output, number)).find(|path| !path.exists());
        earlier.path = free_path.unwrap_or_default();
        fs::rename(&self.output, &earlier.path)
            .map_err(|error| io_error("rename", &self.output.to_string_lossy(), &error))?;
        Ok(earlier.file.metadata().ok().map(|metadata| metadata.permissions()))
    }

    /// Returns the line of a result with `fingerprint`, unless as many identical rows have taken them all.
    pub(super) fn take(&mut self, fingerprint: &str) -> Option<Vec<u8>> {
        let fingerprint = parse_fingerprint(fingerprint)?;
        let first = self
            .results
            .partition_point(|result| (result.fingerprint, !result.is_taken) < (fingerprint, true));
        let result =
            self.results.get_mut(first).filter(|result| result.fingerprint == fingerprint)?;
        let mut file =
            &self.files.get(usize::from(result.file)).filter(|file| file.is_usable)?.file;
        let mut line = vec![0; result.length as usize];
        file.seek(SeekFrom::Start(result.offset)).and_then(|_| file.read_exact(&mut line)).ok()?;
        result.is_taken = true;
        self.untaken -= 1;
        Some(line)
    }

    pub(super) fn has_untaken(&self) -> bool {
        self.untaken > 0
    }

    /// Deletes the files whose results have all been copied, and returns a warning about each of the others.
    pub(super) fn finish(self) -> Vec<Diagnostic> {
        let mut unmatched = vec![0; self.files.len()];
        let by_fingerprint = self.results.chunk_by(|a, b| a.fingerprint == b.fingerprint);
        for result in
            by_fingerprint.filter(|same| same.iter().all(|result| !result.is_taken)).flatten()
        {
            unmatched[usize::from(result.file)] += 1;
        }
        let mut warnings = Vec::new();
        for (EarlierFile { path, .. }, count) in self.files.into_iter().zip(unmatched) {
            if count == 0 {
                // A file that cannot be deleted is only read again by the next run.
                drop(fs::remove_file(path));
            } else {
                let message = format!(
                    "{} is kept, because {count} of its results are for other rows or another prompt",
                    path.display()
                );
                warnings.push(Diagnostic::warning(Code::ResultsSetAside, message));
            }
        }
        warnings
    }
}
