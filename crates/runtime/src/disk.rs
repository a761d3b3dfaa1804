//! The only code that reads files. Nothing past the size limit is ever held in memory.

use std::borrow::Cow;
use std::fs;
use std::io::{
    Read, {self},
};
use std::path::Path;

use cuecard_compiler::{Attachment, Document, Origin};
use cuecard_core::{Code, Diagnostic, Limits};
use cuecard_intake::{File, check_size, decode};

/// The folder in a project for what cuecard keeps.
pub const OWN_FOLDER: &str = ".cuecard";

pub fn failure(verb: &str, name: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::error(Code::Io, format!("cannot {verb} {name}: {error}"))
}

/// All of `reader`, which is expected to give about `size` bytes.
pub(crate) fn read_all(
    name: &str,
    reader: impl Read,
    size: u64,
    limits: &Limits,
) -> Result<Vec<u8>, Diagnostic> {
    check_size(name, size, limits)?;
    // A pipe or a device has no size to go by.
    let mut bytes = Vec::with_capacity(size as usize);
    let mut bounded = reader.take(limits.file_bytes.saturating_add(1));
    bounded.read_to_end(&mut bytes).map_err(|error| failure("read", name, &error))?;
    check_size(name, bytes.len() as u64, limits)?;
    Ok(bytes)
}

pub fn read(path: &Path, limits: &Limits) -> Result<Vec<u8>, Diagnostic> {
    let name = path.to_string_lossy();
    let opened = fs::File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
    let (size, file) = opened.map_err(|error| failure("read", &name, &error))?;
    read_all(&name, file, size, limits)
}

pub fn bytes<'a>(attachment: &'a Attachment, limits: &Limits) -> Result<Cow<'a, [u8]>, Diagnostic> {
    match &attachment.origin {
        Origin::Path(path) => read(path, limits).map(Cow::Owned),
        Origin::Bytes(bytes) => Ok(Cow::Borrowed(bytes)),
    }
}

/// A prompt, fragment, inputs or settings file.
pub fn document(path: &Path, limits: &Limits) -> Result<Document, Diagnostic> {
    let (name, bytes) = (path.to_string_lossy(), read(path, limits)?);
    let text =
        decode(&File::new(&name, &bytes)).map_err(|refusal| refusal.hint("save it as UTF-8"))?;
    Ok(Document::new(&name, &text))
}

/// The folder that holds `path`, which is empty for a bare file name.
pub fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

/// The fragment at `relative` below `folder`, unless a link leads out of there.
pub fn fragment(folder: &Path, relative: &str, limits: &Limits) -> Result<Document, String> {
    let path = folder.join(relative);
    let real =
        |path: &Path| Path::new(".").join(path).canonicalize().map_err(|error| error.to_string());
    if !real(&path)?.starts_with(real(folder)?) {
        return Err("it is a link that leads outside the prompt's folder".to_owned());
    }
    document(&path, limits).map_err(|refusal| refusal.message)
}

/// What kind of file [`write_whole`] makes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Making {
    New,
    /// A new one that only its owner can read.
    Private,
    /// One in the place, and with the permissions, of any that is there.
    Replacement,
}

/// Writes the file at `path`, which appears only once it is whole and on the disk. Until then its name ends in `.partial`.
pub fn write_whole(
    path: &Path,
    making: Making,
    write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>,
) -> Result<(), Diagnostic> {
    let whole = || {
        let (folder, mut builder) = (Path::new(".").join(folder(path)), tempfile::Builder::new());
        make_folder(&folder)?;
        builder.prefix("cuecard-").suffix(".partial");
        let file = match making {
            Making::Private => builder.tempfile_in(folder),
            Making::New | Making::Replacement => {
                builder.make_in(folder, |path| fs::File::create_new(path))
            }
        }?;
        if let (Making::Replacement, Ok(old)) = (making, path.metadata()) {
            file.as_file().set_permissions(old.permissions())?;
        }
        let mut out = io::BufWriter::new(file.as_file());
        write(&mut out).and_then(|()| io::Write::flush(&mut out))?;
        drop(out);
        file.as_file().sync_all()?;
        Ok(if making == Making::Replacement {
            file.persist(path)
        } else {
            file.persist_noclobber(path)
        }
        .map(drop)?)
    };
    whole().map_err(|error| failure("write", &path.to_string_lossy(), &error))
}

/// Makes the folder at `path`. If that is in cuecard's own, git is told to ignore this, since recorded calls and vectors
/// have no place there.
pub(crate) fn make_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    let rules = path
        .ancestors()
        .find(|folder| folder.ends_with(OWN_FOLDER))
        .map(|own| own.join(".gitignore"));
    rules.filter(|rules| !rules.exists()).map_or(Ok(()), |rules| fs::write(rules, "*\n"))
}

/// Refuses a `path` at which there is something.
pub fn check_free(path: &Path) -> Result<(), Diagnostic> {
    match path.symlink_metadata() {
        Ok(_) => Err(Diagnostic::error(
            Code::AlreadyExists,
            format!("{} already exists; nothing was written", path.display()),
        )),
        Err(_) => Ok(()),
    }
}
