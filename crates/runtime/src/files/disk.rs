//! Reads files without ever holding more than the size limit in memory, and writes files atomically.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Read};
use std::path::Path;

use cuecard_compiler::{Attachment, Document, Origin};
use cuecard_core::{Code, Diagnostic, Limits};
use cuecard_intake::{File, check_size, decode};

/// The directory inside a project where cuecard keeps its data.
pub const DATA_DIR: &str = ".cuecard";

/// Builds the error "cannot `verb` `name`" from an I/O error.
pub fn io_error(verb: &str, name: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::error(Code::Io, format!("cannot {verb} {name}: {error}"))
}

/// Reads `reader` to the end, within the file size limit. `size` is the expected number of bytes.
pub(crate) fn read_all(
    name: &str,
    reader: impl Read,
    size: u64,
    limits: &Limits,
) -> Result<Vec<u8>, Diagnostic> {
    check_size(name, size, limits)?;
    // Pipes and devices do not report a size, so the read itself must be bounded too.
    let mut bytes = Vec::with_capacity(size as usize);
    let mut bounded = reader.take(limits.file_bytes.saturating_add(1));
    bounded.read_to_end(&mut bytes).map_err(|error| io_error("read", name, &error))?;
    check_size(name, bytes.len() as u64, limits)?;
    Ok(bytes)
}

/// Reads the file at `path`, within the file size limit.
pub(crate) fn read(path: &Path, limits: &Limits) -> Result<Vec<u8>, Diagnostic> {
    let name = path.to_string_lossy();
    let opened = fs::File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
    let (size, file) = opened.map_err(|error| io_error("read", &name, &error))?;
    read_all(&name, file, size, limits)
}

/// Returns the content of `attachment`, reading it from disk if it is a path.
pub fn read_attachment<'a>(
    attachment: &'a Attachment,
    limits: &Limits,
) -> Result<Cow<'a, [u8]>, Diagnostic> {
    match &attachment.origin {
        Origin::Path(path) => read(path, limits).map(Cow::Owned),
        Origin::Bytes(bytes) => Ok(Cow::Borrowed(bytes)),
    }
}

/// Reads a prompt, fragment, inputs or settings file as text.
pub fn read_document(path: &Path, limits: &Limits) -> Result<Document, Diagnostic> {
    let name = path.to_string_lossy();
    let bytes = read(path, limits)?;
    let text = decode(&File::new(&name, &bytes)).map_err(|error| error.hint("save it as UTF-8"))?;
    Ok(Document::new(&name, &text))
}

/// Returns the parent directory of `path`, which is empty for a bare file name.
pub fn parent_dir(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

/// Reads the fragment at the path `relative` inside `dir`. Rejects a symlink that points outside `dir`.
pub fn read_fragment(dir: &Path, relative: &str, limits: &Limits) -> Result<Document, String> {
    let path = dir.join(relative);
    let resolve =
        |path: &Path| Path::new(".").join(path).canonicalize().map_err(|error| error.to_string());
    if !resolve(&path)?.starts_with(resolve(dir)?) {
        return Err("it is a link that points outside the prompt's directory".to_owned());
    }
    read_document(&path, limits).map_err(|error| error.message)
}

/// How [`write_atomic`] creates its file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WriteMode {
    /// Creates a new file, and fails if the path exists.
    New,
    /// Creates a new file that only its owner can read.
    Private,
    /// Replaces any existing file, and keeps its permissions.
    Replacement,
}

/// Writes the file at `path` atomically. The content goes to a temporary `.partial` file, which is renamed once
/// it is complete and synced to disk.
pub fn write_atomic(
    path: &Path,
    mode: WriteMode,
    write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>,
) -> Result<(), Diagnostic> {
    let write_atomically = || -> io::Result<()> {
        let dir = Path::new(".").join(parent_dir(path));
        create_dir(&dir)?;
        let mut builder = tempfile::Builder::new();
        builder.prefix("cuecard-").suffix(".partial");
        let file = match mode {
            WriteMode::Private => builder.tempfile_in(dir),
            WriteMode::New | WriteMode::Replacement => {
                builder.make_in(dir, |path| fs::File::create_new(path))
            }
        }?;
        if let (WriteMode::Replacement, Ok(old)) = (mode, path.metadata()) {
            file.as_file().set_permissions(old.permissions())?;
        }
        let mut out = io::BufWriter::new(file.as_file());
        write(&mut out).and_then(|()| io::Write::flush(&mut out))?;
        drop(out);
        file.as_file().sync_all()?;
        if mode == WriteMode::Replacement {
            file.persist(path)?;
        } else {
            file.persist_noclobber(path)?;
        }
        Ok(())
    };
    write_atomically().map_err(|error| io_error("write", &path.to_string_lossy(), &error))
}

/// Creates the directory `path` and its parents. Inside [`DATA_DIR`], it also adds a `.gitignore`, because
/// recorded calls and embeddings should not be committed.
pub(crate) fn create_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    if let Some(data_dir) = path.ancestors().find(|dir| dir.ends_with(DATA_DIR)) {
        let gitignore = data_dir.join(".gitignore");
        if !gitignore.exists() {
            fs::write(gitignore, "*\n")?;
        }
    }
    Ok(())
}

/// Fails if anything exists at `path`.
pub fn ensure_absent(path: &Path) -> Result<(), Diagnostic> {
    match path.symlink_metadata() {
        Ok(_) => Err(Diagnostic::error(
            Code::AlreadyExists,
            format!("{} already exists; nothing was written", path.display()),
        )),
        Err(_) => Ok(()),
    }
}
