//! Reads the zip archive of an Office file: its parts (the files in it) and their relationships.

use std::io::{Cursor, Read as _};

use cuecard_core::Diagnostic;
use foldhash::HashMap;
use zip::ZipArchive;
use zip::result::ZipError;

use super::xml::{Tag, Xml};
use crate::job::Job;
use crate::{File, decode};

pub(crate) struct Package<'a> {
    archive: ZipArchive<Cursor<&'a [u8]>>,
    /// The archive index of each part, keyed by lower-case name because Office ignores case.
    parts: HashMap<String, usize>,
    /// The total number of bytes decompressed so far.
    unzipped: u64,
}

/// The references from one part to other parts, in file order.
#[derive(Default)]
pub(super) struct Relationships {
    all: Vec<Relationship>,
    by_id: HashMap<String, usize>,
}

struct Relationship {
    /// The last segment of the relationship's type URI, such as `styles`.
    kind: String,
    part: String,
}

impl Relationships {
    pub(super) fn by_id(&self, id: &str) -> Option<&str> {
        Some(&self.all[*self.by_id.get(id)?].part)
    }

    pub(super) fn of_kind<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a str> {
        self.all
            .iter()
            .filter(move |relationship| relationship.kind == kind)
            .map(|relationship| &*relationship.part)
    }
}

impl<'a> Package<'a> {
    pub(crate) fn open(bytes: &'a [u8], job: &Job) -> Result<Self, Diagnostic> {
        let archive = ZipArchive::new(Cursor::new(bytes)).map_err(|error| job.damaged(error))?;
        let names = archive.file_names_raw().map(|name| {
            String::from_utf8_lossy(name).replace('\\', "/").trim_start_matches('/').to_lowercase()
        });
        Ok(Self { parts: names.zip(0..).collect(), archive, unzipped: 0 })
    }

    pub(crate) fn has(&self, part: &str) -> bool {
        self.parts.contains_key(&part.to_lowercase())
    }

    pub(crate) fn bytes(&mut self, part: &str, job: &Job) -> Result<Vec<u8>, Diagnostic> {
        job.check_time()?;
        let index = self.parts.get(&part.to_lowercase());
        let index = *index.ok_or_else(|| job.damaged(format!("its part {part} is missing")))?;
        let entry = self.archive.by_index(index).map_err(|error| match error {
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => job.encrypted(),
            error => job.damaged(format!("{part}: {error}")),
        })?;
        let size = entry.size();
        self.unzipped = self.unzipped.saturating_add(size);
        if self.unzipped > job.limits.unzipped_bytes {
            return Err(job.too_large());
        }
        // Reserve memory for the part's text and for the content parsed from it.
        job.reserve(2 * size as usize)?;
        // The declared size may be wrong, so read at most one extra byte to detect that.
        let mut bytes = Vec::with_capacity(size as usize + 1);
        match entry.take(size + 1).read_to_end(&mut bytes) {
            Ok(read) if read as u64 == size => Ok(bytes),
            Ok(_) => Err(job.damaged(format!("{part} does not unpack to its stated size"))),
            Err(error) => Err(job.damaged(format!("{part}: {error}"))),
        }
    }

    /// Checks that the parts unpack to their stated sizes, and that those are within the limit.
    #[cfg(feature = "epub")]
    pub(crate) fn check_sizes(&mut self, job: &Job) -> Result<(), Diagnostic> {
        let mut total: u64 = 0;
        let mut largest = 0;
        for index in 0..self.archive.len() {
            job.check_time()?;
            let entry = self.archive.by_index(index).map_err(|error| job.damaged(error))?;
            let size = entry.size();
            total = total.saturating_add(size);
            largest = largest.max(size);
            if total > job.limits.unzipped_bytes {
                return Err(job.too_large());
            }
            if std::io::copy(&mut entry.take(size + 1), &mut std::io::sink())
                .map_err(|error| job.damaged(error))?
                != size
            {
                return Err(job.damaged("a part does not unpack to its stated size"));
            }
        }
        job.reserve(3 * largest as usize)
    }

    /// Rejects an OpenDocument file that is encrypted.
    pub(super) fn check_open_document(&mut self, job: &mut Job) -> Result<(), Diagnostic> {
        const MANIFEST: &str = "META-INF/manifest.xml";
        let has_encryption = |xml: &mut Xml<'_>, root: &Tag<'_>, _: &mut Job| {
            xml.find(root, "encryption-data").is_some()
        };
        if self.has(MANIFEST) && self.read(MANIFEST, job, has_encryption)? {
            return Err(job.encrypted());
        }
        Ok(())
    }

    /// Parses `part` as XML, calls `walk` with its root element, and returns the result.
    pub(super) fn read<T>(
        &mut self,
        part: &str,
        job: &mut Job,
        walk: impl FnOnce(&mut Xml<'_>, &Tag<'_>, &mut Job) -> T,
    ) -> Result<T, Diagnostic> {
        let bytes = self.bytes(part, job)?;
        let text = decode(&File::new(part, &bytes)).map_err(|error| job.damaged(error.message))?;
        let mut xml = Xml::new(&text);
        let result = xml.root().map(|root| {
            let result = walk(&mut xml, &root, job);
            xml.skip(&root);
            result
        });
        match (result, xml.error) {
            (Some(result), None) => Ok(result),
            (_, error) => Err(job.damaged(format!("{part}: {}", error.unwrap_or_default()))),
        }
    }

    /// Calls [`Self::read`] on the first related part of `kind`, or returns the default value if
    /// there is none.
    pub(super) fn read_related<T: Default>(
        &mut self,
        relationships: &Relationships,
        kind: &str,
        job: &mut Job,
        walk: impl FnOnce(&mut Xml<'_>, &Tag<'_>, &mut Job) -> T,
    ) -> Result<T, Diagnostic> {
        let part = relationships.of_kind(kind).find(|part| self.has(part));
        part.map_or_else(|| Ok(T::default()), |part| self.read(part, job, walk))
    }

    pub(super) fn relationships(
        &mut self,
        part: &str,
        job: &mut Job,
    ) -> Result<Relationships, Diagnostic> {
        let (dir, name) = part.split_at(part.rfind('/').map_or(0, |slash| slash + 1));
        let list = format!("{dir}_rels/{name}.rels");
        if !self.has(&list) {
            return Ok(Relationships::default());
        }
        self.read(&list, job, |xml, root, _| {
            let mut found = Relationships::default();
            while let Some(tag) = xml.child(root) {
                let [id, kind, target] =
                    ["Id", "Type", "Target"].map(|name| tag.get(name).unwrap_or_default());
                let kind = kind.rsplit('/').next().unwrap_or_default().to_owned();
                let is_outside = tag.get("TargetMode").is_some_and(|mode| mode == "External");
                let part = if is_outside { target.into_owned() } else { resolve(dir, &target) };
                found.by_id.insert(id.into_owned(), found.all.len());
                found.all.push(Relationship { kind, part });
            }
            found
        })
    }

    /// Returns the name of the main document part, if this is an Office Open XML file.
    pub(crate) fn main_part(&mut self, job: &mut Job) -> Result<Option<String>, Diagnostic> {
        Ok(self.relationships("", job)?.of_kind("officeDocument").next().map(str::to_owned))
    }

    /// Returns the main part's name and its relationships.
    pub(super) fn main(&mut self, job: &mut Job) -> Result<(String, Relationships), Diagnostic> {
        let main = self.main_part(job)?.ok_or_else(|| job.damaged("it has no main part"))?;
        let relationships = self.relationships(&main, job)?;
        Ok((main, relationships))
    }
}

/// Resolves a relationship's `target` to a part name, relative to the directory `dir`.
fn resolve(dir: &str, target: &str) -> String {
    let base = if target.starts_with('/') { "" } else { dir };
    let mut path = Vec::new();
    for step in base.split('/').chain(target.split(['/', '\\'])) {
        match step {
            "" | "." => {}
            ".." => {
                path.pop();
            }
            name => path.push(name),
        }
    }
    path.join("/")
}
