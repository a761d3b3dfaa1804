//! Expands fragments, groups and alternatives into a flat list of validated sections.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Role};

use super::fragments::Library;
use super::names::{Argument, Frame};
use super::section::{Alternative, History, Kind, SectionPlan};
use super::section_spec::{Cache, Overflow, Section, SectionRole};
use super::{InputDeclaration, InputType};
use crate::ir::Locale;
use crate::template::{Binding, Condition, Link};
use crate::yaml::{Located, SourceAnchor};

/// Far more sections than a real prompt has. The limit stops exponential growth when fragments
/// include each other repeatedly.
const MAX_SECTIONS: usize = 10_000;
const MAX_FRAGMENT_DEPTH: usize = 12;

const KINDS: [&str; 5] = ["text", "use", "from", "first", "sections"];
const SHARED_KEYS: &str =
    "id when requires priority order max_tokens overflow separator role cache";

/// The state that is built up while a prompt's sections are loaded.
pub(super) struct Loader<'a> {
    pub(super) library: Library<'a>,
    pub(super) locale: Locale,
    pub(super) separator: Arc<str>,
    pub(super) step: Option<usize>,
    pub(super) inputs: Vec<InputDeclaration>,
    /// Whether an unknown name becomes an input, which is the case without an `inputs` block.
    pub(super) infers_inputs: bool,
    pub(super) plans: Vec<SectionPlan>,
    pub(super) visited: usize,
    pub(super) diagnostics: Vec<Diagnostic>,
}

/// The keys that a section inherits from the enclosing `use` or group.
#[derive(Clone, Default)]
pub(super) struct Inherited {
    id: Option<String>,
    site: Option<SourceAnchor>,
    when: Vec<Arc<Condition>>,
    requires: Vec<String>,
    /// The keys set on a `use`, which override those of its fragment.
    overrides: Style,
    /// The keys set on a group, which its members can override.
    defaults: Style,
}

#[derive(Clone, Default)]
struct Style {
    role: Option<SectionRole>,
    priority: Option<i64>,
    order: Option<i64>,
    max_tokens: Option<usize>,
    overflow: Option<Overflow>,
    separator: Option<String>,
    send: Option<bool>,
    cache: Option<Cache>,
}

impl Style {
    fn of(section: &Section) -> Self {
        let Section { role, priority, order, max_tokens, overflow, send, cache, .. } = *section;
        let separator = section.separator.clone();
        Self { role, priority, order, max_tokens, overflow, separator, send, cache }
    }

    fn or(self, other: Self) -> Self {
        Self {
            role: self.role.or(other.role),
            priority: self.priority.or(other.priority),
            order: self.order.or(other.order),
            max_tokens: self.max_tokens.or(other.max_tokens),
            overflow: self.overflow.or(other.overflow),
            separator: self.separator.or(other.separator),
            send: self.send.or(other.send),
            cache: self.cache.or(other.cache),
        }
    }
}

pub(super) fn section_error(
    frame: &Frame,
    section: &Located<Section>,
    message: String,
) -> Diagnostic {
    Diagnostic::error(Code::InvalidSection, message).at(frame.document.place(section))
}

impl Loader<'_> {
    /// Returns the value of `result`, or records its error and returns `None`.
    pub(super) fn report<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        // Skip duplicates, since a fragment that is used twice would report each error twice.
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                if !self.diagnostics.contains(&error) {
                    self.diagnostics.push(error);
                }
                None
            }
        }
    }

    /// Adds the plans that `section` expands to. Returns `None` if an error was recorded.
    pub(super) fn expand(
        &mut self,
        section: &Located<Section>,
        frame: &Frame,
        mut outer: Inherited,
    ) -> Option<()> {
        self.check_kind(section, frame)?;
        outer.id =
            outer.id.or_else(|| section.id.as_ref().map(|id| format!("{}{id}", frame.prefix)));
        outer.site.get_or_insert_with(|| SourceAnchor::new(&frame.document, section));
        if let Some(condition) = self.when(section, frame) {
            outer.when.push(condition);
        }
        outer.requires.extend(section.requires.iter().flat_map(|scopes| scopes.0.clone()));
        outer.overrides = outer.overrides.or(Style::of(section));

        if let Some(path) = &section.fragment {
            self.check_keys(section, frame, "a `use`", &[SHARED_KEYS, "use with send"]);
            return self.inside_fragment(section, path, frame, |loader, body, frame| {
                let stem = std::path::Path::new(path.as_str()).file_stem()?.to_string_lossy();
                let id = loader.free_id(body.id.as_deref().unwrap_or(&stem), frame);
                loader.expand(body, frame, Inherited { id: outer.id.or(Some(id)), ..outer })
            });
        }
        if let Some(members) = &section.sections {
            self.check_keys(section, frame, "a group", &[SHARED_KEYS, "sections send"]);
            let prefix = outer.id.take().map_or(frame.prefix.clone(), |id| id + ".");
            let frame = Frame { prefix, ..frame.clone() };
            let defaults = std::mem::take(&mut outer.overrides).or(outer.defaults);
            let shared = Inherited { site: None, defaults, ..outer };
            for member in members {
                self.expand(member, &frame, shared.clone());
            }
            return Some(());
        }
        // An invalid section is still added, so that references to it cause no further errors.
        let kind = self.kind(section, frame).unwrap_or(Kind::Text(Vec::new()));
        self.push(section, frame, outer, kind)
    }

    fn push(
        &mut self,
        section: &Located<Section>,
        frame: &Frame,
        outer: Inherited,
        kind: Kind,
    ) -> Option<()> {
        let fallback = section.from.as_ref().map_or("text", |input| input.as_str());
        let id = outer.id.unwrap_or_else(|| self.free_id(fallback, frame));
        if self.plans.iter().any(|plan| *plan.id == id) {
            let twice = section_error(frame, section, format!("two sections have the id `{id}`"));
            return self.report(Err(twice.hint("give each its own `id`")));
        }
        let style = outer.overrides.or(outer.defaults);
        if style.overflow == Some(Overflow::Split) {
            let what = match kind {
                Kind::Files(_)
                    if self.plans.iter().all(|plan| plan.overflow != Overflow::Split) =>
                {
                    None
                }
                Kind::Files(_) => Some("only one section can have `overflow: split`"),
                _ => Some("`overflow: split` applies only to a section from `files` or `chunks`"),
            };
            if let Some(what) = what {
                self.report::<()>(Err(section_error(frame, section, what.to_owned())));
            }
        }
        let asked = if let Kind::Text(texts) = &kind {
            texts.iter().find_map(|text| text.role)
        } else {
            None
        };
        self.plans.push(SectionPlan {
            id: id.into(),
            site: outer.site?,
            role: style.role.or(asked).map_or(Role::User, Role::from),
            when: outer.when,
            requires: outer.requires,
            priority: style.priority,
            order: style.order.unwrap_or(0),
            max_tokens: style.max_tokens,
            overflow: style.overflow.unwrap_or_default(),
            separator: style.separator.map_or_else(|| self.separator.clone(), Arc::from),
            send: style.send.unwrap_or(true),
            is_read: false,
            limit: section.limit,
            min_pieces: section.min_pieces.unwrap_or(0),
            cache: style.cache,
            ends_stable_prefix: false,
            kind,
        });
        Some(())
    }

    /// Generates an ID for a section: `stem`, followed by the section's number if `stem` is taken.
    fn free_id(&self, stem: &str, frame: &Frame) -> String {
        let id = format!("{}{stem}", frame.prefix);
        let is_taken =
            self.plans.iter().any(|plan| plan.id.split('.').next() == Some(&id) || *plan.id == id);
        if is_taken { format!("{id}-{}", self.plans.len() + 1) } else { id }
    }

    fn when(&mut self, section: &Section, frame: &Frame) -> Option<Arc<Condition>> {
        self.condition(section.when.as_ref()?, frame, false).map(Arc::new)
    }

    fn kind(&mut self, section: &Located<Section>, frame: &Frame) -> Option<Kind> {
        let Some(from) = &section.from else {
            self.check_keys(section, frame, "a text", &[SHARED_KEYS, "text first send"]);
            let mut alternatives = Vec::new();
            self.alternatives(section, frame, &[], &mut alternatives);
            return Some(Kind::Text(alternatives));
        };
        let input = self.input(from, frame, frame.document.place(from))?;
        let kind = self.inputs[input].kind;
        let (keys, made) = match kind {
            InputType::Files | InputType::Chunks => (
                "where rank_by rank_fields arrange each stats omitted",
                Kind::Files(self.files(input, section, frame)),
            ),
            InputType::Messages => {
                let step = section.step;
                let tool_results = section.tool_results.unwrap_or_default();
                (
                    "step tool_results",
                    Kind::History(History { input, step: step.or(self.step), tool_results }),
                )
            }
            InputType::Tools => ("", Kind::Tools { input }),
            _ => {
                let name = from.as_str();
                let message = format!(
                    "`from` takes `files`, `chunks`, `messages` or `tools`, and `{name}` is `{kind}`"
                );
                let hint = format!(
                    "change its type under `inputs`, or print it: `text: \"{{{{ {name} }}}}\"`"
                );
                return self.report(Err(section_error(frame, section, message).hint(hint)));
            }
        };
        let what = format!("a section from `{kind}`");
        self.check_keys(section, frame, &what, &[SHARED_KEYS, "from limit min_pieces", keys]);
        Some(made)
    }

    /// Appends the alternatives of `section` to `out`. Each applies only if all of `when` are true.
    fn alternatives(
        &mut self,
        section: &Located<Section>,
        frame: &Frame,
        when: &[Arc<Condition>],
        out: &mut Vec<Alternative>,
    ) -> Option<()> {
        if let Some(text) = &section.text {
            let fragment =
                frame.fragments.last().map(|used| (used.name.clone(), used.version.clone()));
            out.push(Alternative {
                when: when.to_vec(),
                template: self.template(text, frame)?,
                role: section.role,
                fragment,
            });
        }
        if let Some(path) = &section.fragment {
            self.inside_fragment(section, path, frame, |loader, body, frame| {
                // The fragment's role is used if the enclosing section does not set one.
                loader.alternative(body, frame, when, "role order", out)
            });
        }
        for alternative in section.first.iter().flatten() {
            self.alternative(alternative, frame, when, "", out);
        }
        Some(())
    }

    fn alternative(
        &mut self,
        section: &Located<Section>,
        frame: &Frame,
        when: &[Arc<Condition>],
        ignored: &str,
        out: &mut Vec<Alternative>,
    ) -> Option<()> {
        self.check_kind(section, frame)?;
        self.check_keys(
            section,
            frame,
            "an alternative",
            &["id when text use with first", ignored],
        );
        let when: Vec<_> = when.iter().cloned().chain(self.when(section, frame)).collect();
        self.alternatives(section, frame, &when, out)
    }

    /// Calls `visit` on the fragment that `section` uses, with a frame that holds its arguments.
    fn inside_fragment(
        &mut self,
        section: &Section,
        path: &Located<String>,
        frame: &Frame,
        visit: impl FnOnce(&mut Self, &Located<Section>, &Frame) -> Option<()>,
    ) -> Option<()> {
        let here = |error: Diagnostic| match error.location {
            Some(_) => error,
            None => error.at(frame.document.place(path)),
        };
        let parent = frame.fragments.last().map(|fragment| &*fragment.name);
        let found = self.library.get(path, parent, self.locale).map_err(here);
        let fragment = self.report(found)?;
        let fragments: Vec<_> = frame.fragments.iter().chain([&fragment]).cloned().collect();
        let is_cycle = frame.fragments.iter().any(|outer| outer.name == fragment.name);
        if is_cycle || fragments.len() > MAX_FRAGMENT_DEPTH {
            let chain =
                fragments.iter().map(|fragment| &*fragment.name).collect::<Vec<_>>().join(" → ");
            let what =
                if is_cycle { "a fragment uses itself" } else { "fragments are nested too deeply" };
            return self.report(Err(here(Diagnostic::error(
                Code::FragmentCycle,
                format!("{what}: {chain}"),
            ))));
        }
        let with = || section.with.iter().flatten();
        let argument = |(name, value): (&String, _)| {
            let link = self.argument(value, frame).unwrap_or(Link::authored(Binding::Absent));
            Rc::new(Argument { name: name.clone(), link, is_used: Cell::new(false) })
        };
        let arguments = with().map(argument).collect();
        let inner = Frame {
            document: fragment.document.clone(),
            fragments,
            arguments,
            prefix: frame.prefix.clone(),
        };
        visit(self, &fragment.section, &inner)?;
        for ((name, value), _) in
            with().zip(&inner.arguments).filter(|(_, argument)| !argument.is_used.get())
        {
            let message = format!("`{}` does not read the argument `{name}`", fragment.name);
            let unused =
                Diagnostic::warning(Code::UnusedArgument, message).at(frame.document.place(value));
            self.report::<()>(Err(unused));
        }
        Some(())
    }

    fn check_kind(&mut self, section: &Located<Section>, frame: &Frame) -> Option<()> {
        self.visited += 1;
        if self.visited > MAX_SECTIONS {
            let message =
                format!("a prompt has at most {MAX_SECTIONS} sections, fragments included");
            return self.report(Err(Diagnostic::error(Code::TooManySections, message)));
        }
        let keys = section.keys();
        let kinds: Vec<&str> =
            KINDS.into_iter().filter(|kind| keys.iter().any(|key| key == kind)).collect();
        let message = match kinds[..] {
            [_] => return Some(()),
            [] => format!("a section needs one of `{}`", KINDS.join("`, `")),
            _ => format!("a section cannot have both `{}`", kinds.join("` and `")),
        };
        self.report(Err(section_error(frame, section, message)))
    }

    /// Reports each key of `section` that is not `allowed` for this kind of section.
    fn check_keys(
        &mut self,
        section: &Located<Section>,
        frame: &Frame,
        what: &str,
        allowed: &[&str],
    ) {
        for key in section.keys() {
            if !allowed.iter().flat_map(|keys| keys.split(' ')).any(|allowed| allowed == key) {
                let message = format!("`{key}` does not apply to {what}");
                self.report::<()>(Err(section_error(frame, section, message).hint("remove it")));
            }
        }
    }
}
