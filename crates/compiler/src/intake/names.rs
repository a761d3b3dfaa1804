//! Names each file of a call by as much of its path as makes it unique.

use foldhash::{HashMap, HashSet};

use crate::inputs::{Attachment, Bound};

/// For each input, its distinct files and their names.
pub(crate) struct SourceNames<'a>(Vec<Vec<(&'a Attachment, String)>>);

impl<'a> SourceNames<'a> {
    pub(crate) fn new(inputs: &'a [Bound<'a>]) -> Self {
        let files_of =
            |input: &'a Bound<'a>| if let Bound::Files(files) = input { &files[..] } else { &[] };
        // The distinct files of each path: several, if they are in memory or from different folders.
        let mut by_path: HashMap<Vec<&str>, Vec<&Attachment>> = HashMap::default();
        let mut sharing: HashMap<Vec<&str>, usize> = HashMap::default();
        for file in inputs.iter().flat_map(files_of) {
            let path = parts(file);
            let same = by_path.entry(path.clone()).or_default();
            if same.is_empty() {
                (0..path.len())
                    .for_each(|start| *sharing.entry(path[start..].to_vec()).or_default() += 1);
            }
            if !same.iter().any(|other| other.origin == file.origin) {
                same.push(file);
            }
        }
        let name = |file: &'a Attachment| {
            let path = parts(file);
            let start = (0..path.len()).rfind(|&start| sharing[&path[start..]] == 1).unwrap_or(0);
            let name = path[start..].join("/");
            // The number goes first, as a folder would, so that the extension stays last.
            match by_path[&path].iter().position(|other| other.origin == file.origin) {
                Some(twin @ 1..) => format!("({})/{name}", twin + 1),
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

    pub(crate) fn of(&self, input: usize) -> Vec<(&'a Attachment, &str)> {
        self.0[input].iter().map(|(file, name)| (*file, name.as_str())).collect()
    }
}

fn parts(file: &Attachment) -> Vec<&str> {
    file.name.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect()
}
