//! Names each file of a call by the shortest suffix of its path that is unique.

use foldhash::{HashMap, HashSet};

use crate::ir::{Attachment, Origin};
use crate::template::BoundValue;

/// The maximum number of path components to try before using the whole path.
const MAX_PARTS: usize = 16;

/// For each input, its distinct files and their names.
pub(crate) struct SourceNames<'a>(Vec<Vec<(&'a Attachment, String)>>);

impl<'a> SourceNames<'a> {
    pub(crate) fn new(inputs: &'a [BoundValue<'a>]) -> Self {
        let files_of = |input: &'a BoundValue<'a>| {
            if let BoundValue::Files(files) = input { &files[..] } else { &[] }
        };
        let mut by_path: HashMap<Vec<&str>, Vec<&Origin>> = HashMap::default();
        for file in inputs.iter().flat_map(files_of) {
            by_path.entry(parts(file)).or_default().push(&file.origin);
        }
        // Count the paths that share each suffix.
        let mut paths_per_suffix: HashMap<&[&str], usize> = HashMap::default();
        // Different files can have the same path if they are in memory or come from different
        // directories. Each gets a number.
        let mut duplicates: HashMap<&[&str], HashMap<&Origin, usize>> = HashMap::default();
        #[expect(clippy::iter_over_hash_type, reason = "the result does not depend on the order")]
        for (path, origins) in &by_path {
            for suffix in suffixes(path) {
                *paths_per_suffix.entry(suffix).or_default() += 1;
            }
            if origins.len() < 2 {
                continue;
            }
            for &origin in origins {
                let numbers = duplicates.entry(path).or_default();
                let next = numbers.len() + 1;
                numbers.entry(origin).or_insert(next);
            }
        }
        let name = |file: &'a Attachment| {
            let path = parts(file);
            let name = suffixes(&path)
                .find(|suffix| paths_per_suffix[suffix] == 1)
                .unwrap_or(&path)
                .join("/");
            // The number goes first, like a directory, so that the extension stays last.
            match duplicates.get(&path[..]).map(|numbers| numbers[&file.origin]) {
                Some(number @ 2..) => format!("({number})/{name}"),
                _ => name,
            }
        };
        let distinct = |input| {
            let mut seen = HashSet::default();
            let named = files_of(input).iter().map(|file| (file, name(file)));
            named.filter(|(_, name)| seen.insert(name.clone())).collect()
        };
        Self(inputs.iter().map(distinct).collect())
    }

    /// Returns the files of the input at index `input`, with their names.
    pub(crate) fn of(&self, input: usize) -> Vec<(&'a Attachment, &str)> {
        self.0[input].iter().map(|(file, name)| (*file, name.as_str())).collect()
    }
}

fn parts(file: &Attachment) -> Vec<&str> {
    file.name.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect()
}

/// Returns the suffixes of `path`, shortest first.
fn suffixes<'a, 'p>(path: &'a [&'p str]) -> impl Iterator<Item = &'a [&'p str]> {
    (1..=path.len().min(MAX_PARTS)).map(|count| &path[path.len() - count..])
}
