//! Rewrites the shorthand `system_prompt: TEXT` as sections, so that later stages need not handle
//! it.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::section_spec::{Section, SectionRole};
use super::spec::{Input, InputEntry, InputType, PromptSpec};
use crate::yaml::Located;

/// Matches either Jinja syntax, which is left unchanged, or a Python placeholder such as `{name}`
/// or `{price:.2f}`.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let raw = r"\{%[-+ ]*raw[-+ ]*%\}.*?\{%[-+ ]*endraw[-+ ]*%\}";
    let name = r"[A-Za-z_[^\x00-\x7f]][A-Za-z0-9_.[^\x00-\x7f]]*";
    Regex::new(&format!(
        r"(?s){raw}|\{{\{{.*?\}}\}}|\{{%.*?%\}}|\{{#.*?#\}}|\{{({name})(?::(\.[0-9]+f))?\}}"
    ))
    .expect("the pattern is valid")
});

/// Adds the sections and the two inputs that `system_prompt` expands to.
pub(crate) fn rewrite(spec: &mut PromptSpec, system_prompt: &Located<String>) {
    let template = PLACEHOLDER.replace_all(system_prompt, |captures: &Captures<'_>| {
        let is_name = |name: &&str| name.chars().all(|c| c.is_alphanumeric() || "_.".contains(c));
        let name = captures.get(1).map(|name| name.as_str()).filter(is_name);
        match (name, captures.get(2)) {
            (None, _) => captures[0].to_owned(),
            (Some(name), None) => format!("{{{{ {name} }}}}"),
            (Some(name), Some(format_spec)) => {
                format!("{{{{ '%{}' | format({name}) }}}}", format_spec.as_str())
            }
        }
    });
    let system = Section {
        id: Some("system".into()),
        role: Some(SectionRole::System),
        text: Some(system_prompt.with_value(template.into_owned())),
        ..Section::default()
    };
    let history = Section::from_input("history").priority(50);
    let sections = [system, history, Section::text("input", "{{ input }}")];
    spec.sections = Some(sections.map(|section| system_prompt.with_value(section)).into());

    let inputs = spec.inputs.get_or_insert_default();
    let history = Input::from(InputType::Messages).optional();
    for (name, input) in [("history", history), ("input", InputType::Text.into())] {
        inputs.entry(name.to_owned()).or_insert_with(|| InputEntry(input).into());
    }
}
