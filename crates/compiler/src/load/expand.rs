//! Expands fragments, groups and alternatives into a flat list of validated sections.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Role};

use super::fragments::FragmentLibrary;
use super::names::{Argument, FileScope};
use super::section::{Alternative, SectionKind, SectionPlan};
use super::section_spec::{Cache, Overflow, Section, SectionRole};
use super::{InputDeclaration, InputType};
use crate::ir::Locale;
use crate::template::{Binding, Condition, ResolvedName};
use crate::yaml::{Located, SourceAnchor};

/// Far more sections than a real prompt has. The limit stops exponential growth when fragments
/// include each other repeatedly.
const MAX_SECTIONS: usize = 10_000;
const MAX_FRAGMENT_DEPTH: usize = 12;

/// The keys that say what a section contains. Each section has exactly one.
const KINDS: [&str; 5] = ["text", "use", "from", "first", "sections"];
/// The keys that every kind of section accepts, separated by spaces.
const SHARED_KEYS: &str =
    "id when requires priority order max_tokens overflow separator role cache";

/// The state that is built up while a prompt's sections are loaded.
pub(super) struct Loader<'a> {
    pub(super) library: FragmentLibrary<'a>,
    pub(super) locale: Locale,
    pub(super) separator: Arc<str>,
    /// The prompt's default `step` for history sections.
    pub(super) step: Option<usize>,
    pub(super) inputs: Vec<InputDeclaration>,
    /// Whether an unknown name becomes an input, which is the case without an `inputs` block.
    pub(super) infers_inputs: bool,
    pub(super) plans: Vec<SectionPlan>,
    /// The number of sections and alternatives seen so far, up to [`MAX_SECTIONS`].
    pub(super) visited: usize,
    pub(super) diagnostics: Vec<Diagnostic>,
}

/// The keys that a section inherits from the enclosing `use` or group.
#[derive(Clone, Default)]
pub(super) struct InheritedKeys {
    id: Option<String>,
    anchor: Option<SourceAnchor>,
    when: Vec<Arc<Condition>>,
    requires: Vec<String>,
    /// The keys set on a `use`, which override those of its fragment.
    overrides: SectionOptions,
    /// The keys set on a group, which its members can override.
    defaults: SectionOptions,
}

/// The inheritable keys of which the nearest value wins, unlike `when` and `requires`, which
/// accumulate.
#[derive(Clone, Default)]
struct SectionOptions {
    role: Option<SectionRole>,
    priority: Option<i64>,
    order: Option<i64>,
    max_tokens: Option<usize>,
    overflow: Option<Overflow>,
    separator: Option<String>,
    send: Option<bool>,
    cache: Option<Cache>,
}

impl SectionOptions {
    fn of(section: &Section) -> Self {
        let Section { role, priority, order, max_tokens, overflow, send, cache, .. } = *section;
        let separator = section.separator.clone();
        Self { role, priority, order, max_tokens, overflow, separator, send, cache }
    }

    /// Takes each key that is not set from `other`.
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
    scope: &FileScope,
    section: &Located<Section>,
    message: String,
) -> Diagnostic {
    Diagnostic::error(Code::InvalidSection, message).at(scope.document.location_of(section))
}

impl Loader<'_> {
    /// Returns the value of `result`, or records its error and returns `None`.
    pub(super) fn report<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|error| self.record(error)).ok()
    }

    /// Records an error or a warning. A duplicate is skipped, since a fragment that is used twice
    /// would report each problem twice.
    pub(super) fn record(&mut self, diagnostic: Diagnostic) {
        if !self.diagnostics.contains(&diagnostic) {
            self.diagnostics.push(diagnostic);
        }
    }

    /// Adds the plans that `section` expands to. Returns `None` if an error was recorded.
    pub(super) fn expand(
        &mut self,
        section: &Located<Section>,
        scope: &FileScope,
        mut outer: InheritedKeys,
    ) -> Option<()> {
        self.check_kind(section, scope)?;
        outer.id =
            outer.id.or_else(|| section.id.as_ref().map(|id| format!("{}{id}", scope.prefix)));
        outer.anchor.get_or_insert_with(|| SourceAnchor::new(&scope.document, section));
        if let Some(condition) = self.when(section, scope) {
            outer.when.push(condition);
        }
        outer.requires.extend(section.requires.iter().flat_map(|scopes| scopes.0.clone()));
        outer.overrides = outer.overrides.or(SectionOptions::of(section));

        if let Some(path) = &section.fragment {
            self.check_keys(section, scope, "a `use`", &[SHARED_KEYS, "use with send"]);
            return self.inside_fragment(section, path, scope, |loader, body, scope| {
                let stem = std::path::Path::new(path.as_str()).file_stem()?.to_string_lossy();
                let id = loader.unused_id(body.id.as_deref().unwrap_or(&stem), scope);
                loader.expand(body, scope, InheritedKeys { id: outer.id.or(Some(id)), ..outer })
            });
        }
        if let Some(members) = &section.sections {
            self.check_keys(section, scope, "a group", &[SHARED_KEYS, "sections send"]);
            let prefix = outer.id.take().map_or(scope.prefix.clone(), |id| id + ".");
            let scope = FileScope { prefix, ..scope.clone() };
            let defaults = std::mem::take(&mut outer.overrides).or(outer.defaults);
            let shared = InheritedKeys { anchor: None, defaults, ..outer };
            for member in members {
                self.expand(member, &scope, shared.clone());
            }
            return Some(());
        }
        // An invalid section is still added, so that references to it cause no further errors.
        let kind = self.kind(section, scope).unwrap_or(SectionKind::Text(Vec::new()));
        self.push(section, scope, outer, kind)
    }

    /// Applies the inherited keys and the defaults, and adds the section's plan.
    fn push(
        &mut self,
        section: &Located<Section>,
        scope: &FileScope,
        outer: InheritedKeys,
        kind: SectionKind,
    ) -> Option<()> {
        let fallback = section.from.as_ref().map_or("text", |input| input.as_str());
        let id = outer.id.unwrap_or_else(|| self.unused_id(fallback, scope));
        if self.plans.iter().any(|plan| *plan.id == id) {
            let duplicate =
                section_error(scope, section, format!("two sections have the id `{id}`"));
            return self.report(Err(duplicate.hint("give each its own `id`")));
        }
        let options = outer.overrides.or(outer.defaults);
        if options.overflow == Some(Overflow::Split) {
            let what = match kind {
                SectionKind::Files(_)
                    if self.plans.iter().all(|plan| plan.overflow != Overflow::Split) =>
                {
                    None
                }
                SectionKind::Files(_) => Some("only one section can have `overflow: split`"),
                _ => Some("`overflow: split` applies only to a section from `files` or `chunks`"),
            };
            if let Some(what) = what {
                self.record(section_error(scope, section, what.to_owned()));
            }
        }
        let fragment_role = if let SectionKind::Text(texts) = &kind {
            texts.iter().find_map(|text| text.role)
        } else {
            None
        };
        let rank_by =
            if section.from.is_some() { self.rank_by(section, scope) } else { Vec::new() };
        self.plans.push(SectionPlan {
            id: id.into(),
            anchor: outer.anchor?,
            role: options.role.or(fragment_role).map_or(Role::User, Role::from),
            when: outer.when,
            requires: outer.requires,
            priority: options.priority,
            order: options.order.unwrap_or(0),
            max_tokens: options.max_tokens,
            overflow: options.overflow.unwrap_or_default(),
            separator: options.separator.map_or_else(|| self.separator.clone(), Arc::from),
            send: options.send.unwrap_or(true),
            is_read: false,
            limit: section.limit,
            rank_by,
            min_score: section.min_score.map(|score| score as f32),
            min_pieces: section.min_pieces.unwrap_or(0),
            cache: options.cache,
            ends_stable_prefix: false,
            kind,
        });
        Some(())
    }

    /// Generates an ID for a section: `stem`, followed by the section's number if `stem` is taken.
    fn unused_id(&self, stem: &str, scope: &FileScope) -> String {
        let id = format!("{}{stem}", scope.prefix);
        let is_taken =
            self.plans.iter().any(|plan| plan.id.split('.').next() == Some(&id) || *plan.id == id);
        if is_taken { format!("{id}-{}", self.plans.len() + 1) } else { id }
    }

    fn when(&mut self, section: &Section, scope: &FileScope) -> Option<Arc<Condition>> {
        self.condition(section.when.as_ref()?, scope, false).map(Arc::new)
    }

    /// Loads the content of a section that is neither a group nor a `use`.
    fn kind(&mut self, section: &Located<Section>, scope: &FileScope) -> Option<SectionKind> {
        let Some(from) = &section.from else {
            self.check_keys(section, scope, "a text", &[SHARED_KEYS, "text first send"]);
            let mut alternatives = Vec::new();
            self.alternatives(section, scope, &[], &mut alternatives);
            return Some(SectionKind::Text(alternatives));
        };
        let input = self.input(from, scope, scope.document.location_of(from))?;
        let kind = self.inputs[input].kind;
        let (keys, section_kind) = match kind {
            InputType::Files | InputType::Chunks => (
                "where rank_fields arrange each stats omitted embedded_images",
                SectionKind::Files(self.files(input, section, scope)),
            ),
            InputType::Messages => (
                "step tool_results keep_first summarize",
                SectionKind::History(self.history(input, section, scope)),
            ),
            InputType::Tools => ("", SectionKind::Tools { input }),
            _ => {
                let name = from.as_str();
                let message = format!(
                    "`from` takes `files`, `chunks`, `messages` or `tools`, and `{name}` is `{kind}`"
                );
                let hint = format!(
                    "change its type under `inputs`, or print it: `text: \"{{{{ {name} }}}}\"`"
                );
                return self.report(Err(section_error(scope, section, message).hint(hint)));
            }
        };
        let what = format!("a section from `{kind}`");
        self.check_keys(
            section,
            scope,
            &what,
            &[SHARED_KEYS, "from limit min_pieces rank_by min_score", keys],
        );
        Some(section_kind)
    }

    /// Appends the alternatives of `section` to `out`. Each applies only if all of `when` are true.
    fn alternatives(
        &mut self,
        section: &Located<Section>,
        scope: &FileScope,
        when: &[Arc<Condition>],
        out: &mut Vec<Alternative>,
    ) -> Option<()> {
        if let Some(text) = &section.text {
            let fragment =
                scope.fragments.last().map(|used| (used.name.clone(), used.version.clone()));
            out.push(Alternative {
                when: when.to_vec(),
                template: self.template(text, scope)?,
                role: section.role,
                fragment,
            });
        }
        if let Some(path) = &section.fragment {
            self.inside_fragment(section, path, scope, |loader, body, scope| {
                // The fragment's role is used if the enclosing section does not set one.
                loader.alternative(body, scope, when, "role order", out)
            });
        }
        for alternative in section.first.iter().flatten() {
            self.alternative(alternative, scope, when, "", out);
        }
        Some(())
    }

    /// Loads one entry of `first`. `ignored` lists further keys that it may have.
    fn alternative(
        &mut self,
        section: &Located<Section>,
        scope: &FileScope,
        when: &[Arc<Condition>],
        ignored: &str,
        out: &mut Vec<Alternative>,
    ) -> Option<()> {
        self.check_kind(section, scope)?;
        self.check_keys(
            section,
            scope,
            "an alternative",
            &["id when text use with first", ignored],
        );
        let when: Vec<_> = when.iter().cloned().chain(self.when(section, scope)).collect();
        self.alternatives(section, scope, &when, out)
    }

    /// Calls `visit` on the fragment that `section` uses, with a scope that holds its arguments.
    fn inside_fragment(
        &mut self,
        section: &Section,
        path: &Located<String>,
        scope: &FileScope,
        visit: impl FnOnce(&mut Self, &Located<Section>, &FileScope) -> Option<()>,
    ) -> Option<()> {
        let locate = |error: Diagnostic| match error.location {
            Some(_) => error,
            None => error.at(scope.document.location_of(path)),
        };
        let parent = scope.fragments.last().map(|fragment| &*fragment.name);
        let lookup = self.library.get(path, parent, self.locale).map_err(locate);
        let fragment = self.report(lookup)?;
        let fragments: Vec<_> = scope.fragments.iter().chain([&fragment]).cloned().collect();
        let is_cycle = scope.fragments.iter().any(|outer| outer.name == fragment.name);
        if is_cycle || fragments.len() > MAX_FRAGMENT_DEPTH {
            let chain =
                fragments.iter().map(|fragment| &*fragment.name).collect::<Vec<_>>().join(" → ");
            let what =
                if is_cycle { "a fragment uses itself" } else { "fragments are nested too deeply" };
            return self.report(Err(locate(Diagnostic::error(
                Code::FragmentCycle,
                format!("{what}: {chain}"),
            ))));
        }
        let given_arguments = || section.with.iter().flatten();
        let argument = |(name, value): (&String, _)| {
            let resolved =
                self.argument(value, scope).unwrap_or(ResolvedName::authored(Binding::Absent));
            Rc::new(Argument { name: name.clone(), resolved, is_used: Cell::new(false) })
        };
        let arguments = given_arguments().map(argument).collect();
        let inner = FileScope {
            document: fragment.document.clone(),
            fragments,
            arguments,
            prefix: scope.prefix.clone(),
        };
        visit(self, &fragment.section, &inner)?;
        for ((name, value), _) in
            given_arguments().zip(&inner.arguments).filter(|(_, argument)| !argument.is_used.get())
        {
            let message = format!("`{}` does not read the argument `{name}`", fragment.name);
            let unused = Diagnostic::warning(Code::UnusedArgument, message)
                .at(scope.document.location_of(value));
            self.record(unused);
        }
        Some(())
    }

    /// Checks that `section` has exactly one of [`KINDS`], and counts it toward the limit.
    fn check_kind(&mut self, section: &Located<Section>, scope: &FileScope) -> Option<()> {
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
        self.report(Err(section_error(scope, section, message)))
    }

    /// Reports each key of `section` that is not `allowed` for this kind of section.
    fn check_keys(
        &mut self,
        section: &Located<Section>,
        scope: &FileScope,
        what: &str,
        allowed: &[&str],
    ) {
        for key in section.keys() {
            if !allowed.iter().flat_map(|keys| keys.split(' ')).any(|allowed| allowed == key) {
                let message = format!("`{key}` does not apply to {what}");
                self.record(section_error(scope, section, message).hint("remove it"));
            }
        }
    }
}
