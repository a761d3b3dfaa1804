//! Finds fragments. A fragment is built in, defined in code, or a file in or below the prompt's
//! directory.

use std::collections::BTreeMap;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Digest, Limits};

use super::section_spec::{Section, SectionRole};
use crate::ir::Locale;
use crate::yaml::{Document, Located};

/// A function that returns the fragment file at a path, or the reason why it is unavailable. The
/// path is relative to the prompt's directory, uses `/` as its separator and never contains `..`.
pub type Fragments<'a> = dyn Fn(&str) -> Result<Document, String> + 'a;

macro_rules! built_in {
    ($($name:literal),*) => {[$((
        concat!("std/", $name),
        include_str!(concat!("../../std/en/", $name, ".jinja")),
        include_str!(concat!("../../std/zh/", $name, ".jinja")),
    )),*]};
}

/// The name, English template and Chinese template of each built-in fragment.
const BUILT_IN: [(&str, &str, &str); 4] = built_in!("identity", "user-context", "tools", "time");

/// A reusable section, which other sections include with `use`.
pub(super) struct Fragment {
    /// The fragment's name, or its path relative to the prompt's directory.
    pub(super) name: Arc<str>,
    /// A hash of everything in the fragment that affects a request.
    pub(super) version: Arc<str>,
    pub(super) document: Document,
    pub(super) section: Located<Section>,
    pub(super) is_built_in: bool,
}

/// Loads fragments and caches them by name.
pub(super) struct FragmentLibrary<'a> {
    files: &'a Fragments<'a>,
    defined: BTreeMap<String, Section>,
    /// Every fragment that has been requested, by name.
    pub(super) loaded: BTreeMap<String, Arc<Fragment>>,
}

impl<'a> FragmentLibrary<'a> {
    pub(super) fn new(files: &'a Fragments<'a>, defined: BTreeMap<String, Section>) -> Self {
        Self { files, defined, loaded: BTreeMap::new() }
    }

    /// Returns the fragment at `path`. `parent` is the fragment that refers to it, or `None` for
    /// the prompt itself.
    pub(super) fn get(
        &mut self,
        path: &str,
        parent: Option<&str>,
        locale: Locale,
    ) -> Result<Arc<Fragment>, Diagnostic> {
        let is_built_in = path.starts_with("std/") && !path.contains('.');
        let is_name = is_built_in || self.defined.contains_key(path);
        let name = if is_name { path.to_owned() } else { resolve(path, parent)? };
        if let Some(fragment) = self.loaded.get(&name) {
            return Ok(fragment.clone());
        }
        let (document, section) = if let Some(section) = self.defined.get(&name) {
            (Document::new(&name, ""), section.clone().into())
        } else if is_built_in {
            built_in(&name, locale)?
        } else {
            self.file(&name)?
        };
        let version = Digest::of(serde_json::to_string(&section).unwrap_or_default()).into();
        let fragment =
            Fragment { name: name.as_str().into(), version, document, section, is_built_in };
        Ok(self.loaded.entry(name).or_insert(Arc::new(fragment)).clone())
    }

    /// Loads a fragment file. A YAML file is parsed as a section, and any other file as a template.
    fn file(&self, name: &str) -> Result<(Document, Located<Section>), Diagnostic> {
        let document = (self.files)(name).map_err(|why| {
            Diagnostic::error(
                Code::FragmentMissing,
                format!("cannot use the fragment `{name}`: {why}"),
            )
        })?;
        let extension = name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
        let section = match extension.as_str() {
            "yaml" | "yml" => document.parse(&Limits::default())?,
            _ => template(&document.text.replace("\r\n", "\n")).into(),
        };
        Ok((document, section))
    }
}

fn template(text: &str) -> Section {
    Section { text: Some(text.to_owned().into()), ..Section::default() }
}

fn built_in(name: &str, locale: Locale) -> Result<(Document, Located<Section>), Diagnostic> {
    let Some(&(_, english, chinese)) = BUILT_IN.iter().find(|(known, ..)| *known == name) else {
        let message = format!("there is no built-in fragment `{name}`");
        let known = BUILT_IN.iter().map(|(known, ..)| *known);
        return Err(Diagnostic::error(Code::FragmentMissing, message).suggest(name, known));
    };
    let text = if locale == Locale::Zh { chinese } else { english };
    let section = Section { role: Some(SectionRole::System), ..template(text) };
    Ok((Document::new(name, text), section.into()))
}

/// Resolves `path`, which is relative to the file `parent`, to a path relative to the prompt's
/// directory.
pub(super) fn resolve(path: &str, parent: Option<&str>) -> Result<String, Diagnostic> {
    let outside = || {
        Diagnostic::error(
            Code::FragmentOutside,
            format!("`{path}` is outside the prompt's directory"),
        )
        .hint("keep fragments in the prompt's directory or below it")
    };
    if path.starts_with(['/', '\\']) || path.contains(':') {
        return Err(outside());
    }
    let mut parts: Vec<&str> = parent.map_or(Vec::new(), |parent| parent.split('/').collect());
    parts.pop();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop().ok_or_else(outside)?),
            _ => parts.push(part),
        }
    }
    Ok(parts.join("/"))
}
