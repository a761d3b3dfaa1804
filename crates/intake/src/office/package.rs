//! The zip archive of an Office file, and the relationships that lead from one part to the next.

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
    /// The position of each part, by its name in lower case: that is how Office matches them.
    parts: HashMap<String, usize>,
    unzipped: u64,
}

/// What one part refers to, in file order.
#[derive(Default)]
pub(super) struct Relationships {
    all: Vec<Relationship>,
    by_id: HashMap<String, usize>,
}

struct Relationship {
    /// The last word of its type, such as `styles`.
    kind: String,
    part: String,
}

impl Relationships {
    pub(super) fn by_id(&self, id: &str) -> Option<&str> {
        Some(&self.all[*self.by_id.get(id)?].part)
    }

    pub(super) fn of_kind<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a str> {
        self.all.iter().filter(move |one| one.kind == kind).map(|one| &*one.part)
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
        // Its text, and what is made of that.
        job.reserve(2 * size as usize)?;
        // The stated size may be a lie, so one byte more is asked for and no more than that.
        let mut bytes = Vec::with_capacity(size as usize + 1);
        match entry.take(size + 1).read_to_end(&mut bytes) {
            Ok(read) if read as u64 == size => Ok(bytes),
            Ok(_) => Err(job.damaged(format!("{part} does not unpack to its stated size"))),
            Err(error) => Err(job.damaged(format!("{part}: {error}"))),
        }
    }

    /// What `walk` makes of the XML of `part`, given its root element.
    pub(super) fn read<T>(
        &mut self,
        part: &str,
        job: &mut Job,
        walk: impl FnOnce(&mut Xml<'_>, &Tag<'_>, &mut Job) -> T,
    ) -> Result<T, Diagnostic> {
        let bytes = self.bytes(part, job)?;
        let text =
            decode(&File::new(part, &bytes)).map_err(|refusal| job.damaged(refusal.message))?;
        let mut xml = Xml::new(&text);
        let made = xml.root().map(|root| {
            let made = walk(&mut xml, &root, job);
            xml.skip(&root);
            made
        });
        match (made, xml.fault) {
            (Some(made), None) => Ok(made),
            (_, fault) => Err(job.damaged(format!("{part}: {}", fault.unwrap_or_default()))),
        }
    }

    /// The like of [`Self::read`] for the first part of `kind`, which need not exist.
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
        let (folder, name) = part.split_at(part.rfind('/').map_or(0, |slash| slash + 1));
        let list = format!("{folder}_rels/{name}.rels");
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
                let part = if is_outside { target.into_owned() } else { resolve(folder, &target) };
                found.by_id.insert(id.into_owned(), found.all.len());
                found.all.push(Relationship { kind, part });
            }
            found
        })
    }

    /// The name of the part that is the document itself, if it is an Office Open XML file.
    pub(crate) fn main_part(&mut self, job: &mut Job) -> Result<Option<String>, Diagnostic> {
        Ok(self.relationships("", job)?.of_kind("officeDocument").next().map(str::to_owned))
    }

    /// The main part's name and its relationships.
    pub(super) fn main(&mut self, job: &mut Job) -> Result<(String, Relationships), Diagnostic> {
        let main = self.main_part(job)?.ok_or_else(|| job.damaged("it has no main part"))?;
        let relationships = self.relationships(&main, job)?;
        Ok((main, relationships))
    }
}

fn resolve(folder: &str, target: &str) -> String {
    let base = if target.starts_with('/') { "" } else { folder };
    let mut path = Vec::new();
    for step in base.split('/').chain(target.split(['/', '\\'])) {
        match step {
            "" | "." => {}
            ".." => drop(path.pop()),
            name => path.push(name),
        }
    }
    path.join("/")
}
