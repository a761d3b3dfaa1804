//! Compares two versions of a prompt to find changes in behavior.

use std::collections::BTreeSet;

use cuecard_guard::Guard;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::ir::Trust;
use crate::load::section::SectionPlan;
use crate::load::{InputDeclaration, InputType, Prompt};

/// One consequence of a change to a prompt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Effect {
    /// The part of the prompt's behavior that is affected.
    pub aspect: Aspect,
    /// Whether the change can break an existing caller, or removes a protection.
    pub breaking: bool,
    /// A description of the change.
    pub message: String,
}

/// The part of a prompt's behavior that an [`Effect`] concerns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    /// The inputs that a call must supply.
    Inputs,
    /// The format of the response.
    OutputFormat,
    /// The safety rules, trust, scopes and the guard's policy.
    Safety,
    /// The tools that the prompt defines.
    Tools,
    /// The model, its parameters and the budget.
    Model,
}

/// Returns the effects of changing `old` to `new`, including changes in the steps of a chain.
pub fn compare(old: &Prompt, new: &Prompt) -> Vec<Effect> {
    let mut effects = Effects::default();
    effects.inputs(old, new);
    effects.output(old.json_output(), new.json_output());
    effects.safety(old, new);
    effects.tools(old, new);
    effects.model(old, new);
    for step in old.all_steps() {
        let name = &step.input.name;
        let same = new.all_steps().filter(|other| other.input.name == *name);
        // A step's inputs are also inputs of the outer prompt, so they are already reported.
        let step_effects = same.flat_map(|other| compare(&step.prompt, &other.prompt));
        effects.0.extend(step_effects.filter(|effect| effect.aspect != Aspect::Inputs).map(
            |effect| Effect {
                message: format!("in the step for `{name}`, {}", effect.message),
                ..effect
            },
        ));
    }
    effects.0
}

/// Collects effects. Each comparing method handles one [`Aspect`].
#[derive(Default)]
struct Effects(Vec<Effect>);

fn input<'a>(prompt: &'a Prompt, name: &str) -> Option<&'a InputDeclaration> {
    prompt.inputs.iter().find(|input| *input.name == *name)
}

fn is_required(prompt: &Prompt, input: &InputDeclaration) -> bool {
    !input.optional && !prompt.has_step(&input.name)
}

impl Effects {
    fn add(&mut self, aspect: Aspect, breaking: bool, message: impl Into<String>) {
        self.0.push(Effect { aspect, breaking, message: message.into() });
    }

    fn inputs(&mut self, old: &Prompt, new: &Prompt) {
        for gone in old.inputs.iter().filter(|previous| input(new, &previous.name).is_none()) {
            let message = format!("the input `{}` is removed, and is no longer sent", gone.name);
            self.add(Aspect::Inputs, true, message);
        }
        for now in &new.inputs {
            let name = &now.name;
            let is_needed = is_required(new, now);
            let need = if is_needed { "required" } else { "optional" };
            let Some(before) = input(old, name) else {
                self.add(Aspect::Inputs, is_needed, format!("the {need} input `{name}` is new"));
                continue;
            };
            if before.kind != now.kind {
                let message = format!("`{name}` was {} and is now {}", before.kind, now.kind);
                self.add(Aspect::Inputs, true, message);
            }
            if is_required(old, before) != is_needed {
                self.add(Aspect::Inputs, is_needed, format!("`{name}` is now {need}"));
            }
            let loosened = match now.trust {
                _ if now.is_verbatim && !before.is_verbatim => {
                    "is now verbatim, and so never masked"
                }
                Trust::Trusted if !before.is_trusted() => "is now trusted, and so never scanned",
                Trust::Undelimited if before.trust.uses_delimiters() => "is no longer fenced",
                _ => continue,
            };
            self.add(Aspect::Safety, true, format!("`{name}` {loosened}"));
        }
    }

    fn output(&mut self, old: Option<Option<&Value>>, new: Option<Option<&Value>>) {
        let describe = |output| match output {
            None => "text",
            Some(None) => "any JSON",
            Some(Some(_)) => "JSON with a schema",
        };
        let (Some(Some(old)), Some(Some(new))) = (old, new) else {
            if old != new {
                let message =
                    format!("the response was {} and is now {}", describe(old), describe(new));
                self.add(Aspect::OutputFormat, true, message);
            }
            return;
        };
        let known = self.0.len();
        let keys = |schema: &Value| {
            let properties = schema["properties"].as_object().into_iter().flatten();
            properties.map(|(name, _)| name.clone()).collect::<Vec<_>>()
        };
        let is_certain = |schema: &Value, name: &str| {
            schema["required"].as_array().is_some_and(|names| names.contains(&name.into()))
        };
        let names: BTreeSet<String> = keys(old).into_iter().chain(keys(new)).collect();
        for name in names {
            let (breaking, what) = match (&old["properties"][&name], &new["properties"][&name]) {
                (Value::Null, _) => (false, "is new".to_owned()),
                (_, Value::Null) => (true, "is removed".to_owned()),
                (before, now) if before != now => (true, format!("was {before} and is now {now}")),
                _ if is_certain(old, &name) && !is_certain(new, &name) => {
                    (true, "may now be absent".to_owned())
                }
                _ => continue,
            };
            self.add(Aspect::OutputFormat, breaking, format!("the response field `{name}` {what}"));
        }
        let rest = |schema: &Value| {
            let mut rest = schema.as_object().cloned().unwrap_or_default();
            rest.retain(|key, _| key != "properties" && key != "required");
            rest
        };
        if rest(old) != rest(new) {
            let message = format!(
                "the response schema has changed{}",
                if self.0.len() > known { " elsewhere too" } else { "" }
            );
            self.add(Aspect::OutputFormat, true, message);
        }
    }

    fn safety(&mut self, old: &Prompt, new: &Prompt) {
        for (from, to, is_removed) in [(old, new, true), (new, old, false)] {
            for rule in
                from.safety_rules().filter(|&rule| to.safety_rules().all(|other| other != rule))
            {
                let what = if is_removed { "removed or reworded" } else { "new" };
                self.add(
                    Aspect::Safety,
                    is_removed,
                    format!("a safety rule is {what}: {}", rule.trim()),
                );
            }
        }
        if old.safety_repeat && !new.safety_repeat && !new.safety.is_empty() {
            self.add(Aspect::Safety, true, "the safety rules are no longer repeated at the end");
        }
        for plan in old.plans.iter() {
            // A section that was renamed is still recognized by the input that it sends.
            let input_name = plan.source_input().map(|index| &old.inputs[index].name);
            let is_same_section = |other: &&SectionPlan| {
                let other_input_name = other.source_input().map(|index| &new.inputs[index].name);
                other.id == plan.id || (input_name.is_some() && other_input_name == input_name)
            };
            for other in new.plans.iter().map(AsRef::as_ref).filter(is_same_section) {
                for scope in plan.requires.iter().filter(|scope| !other.requires.contains(scope)) {
                    self.add(
                        Aspect::Safety,
                        true,
                        format!("`{}` no longer requires the scope `{scope}`", other.id),
                    );
                }
                if plan.files().is_some_and(|files| files.filter.is_some())
                    && other.files().is_some_and(|files| files.filter.is_none())
                {
                    self.add(
                        Aspect::Safety,
                        true,
                        format!("`{}` has lost its `where`, and may send any row", other.id),
                    );
                }
            }
        }
        let guard = |prompt: &Prompt, input: &InputDeclaration| {
            let mut policies = prompt.guard.iter().map(|(policy, _)| policy).chain(&input.guard);
            policies
                .try_fold(Guard::default(), |guard, policy| guard.with_policy(policy))
                .unwrap_or_default()
        };
        for now in new.inputs.iter().filter(|input| input.trust != Trust::Trusted) {
            let loosened = input(old, &now.name)
                .map(|before| guard(new, now).looser_than(&guard(old, before)));
            if let Some(kinds) = loosened.filter(|kinds| !kinds.is_empty()) {
                let message = format!(
                    "the guard is less strict for `{}` about: {}",
                    now.name,
                    kinds.join(", ")
                );
                self.add(Aspect::Safety, true, message);
            }
        }
        let policy =
            |prompt: &Prompt| prompt.provenance_policy(&Guard::default()).unwrap_or_default();
        let loosened = policy(new).looser_than(&policy(old));
        if !loosened.is_empty() {
            let message =
                format!("the guard is less strict for responses about: {}", loosened.join(", "));
            self.add(Aspect::Safety, true, message);
        }
        for now in
            new.inputs.iter().filter(|input| !input.is_document && input.kind != InputType::Files)
        {
            if input(old, &now.name).is_some_and(|before| before.is_document) {
                self.add(Aspect::Safety, true, format!("`{}` is no longer a `document`", now.name));
            }
        }
    }

    fn tools(&mut self, old: &Prompt, new: &Prompt) {
        for tool in &old.tools {
            let what = match new.tools.iter().find(|other| other.name() == tool.name()) {
                None => "is removed",
                Some(other) if other.function()["parameters"] != tool.function()["parameters"] => {
                    "has different parameters"
                }
                Some(_) => continue,
            };
            self.add(Aspect::Tools, true, format!("the tool `{}` {what}", tool.name()));
        }
        for tool in new
            .tools
            .iter()
            .filter(|tool| old.tools.iter().all(|other| other.name() != tool.name()))
        {
            self.add(
                Aspect::Tools,
                true,
                format!("the tool `{}` is new, and callers must handle it", tool.name()),
            );
        }
    }

    fn model(&mut self, old: &Prompt, new: &Prompt) {
        let keys = |prompt: &Prompt| {
            [
                ("model", json!(prompt.model().map(|(model, _)| model))),
                ("fallback", json!(prompt.fallback().0)),
                ("api", json!(prompt.api())),
                ("parameters", json!(prompt.parameters.0)),
                ("budget", json!(prompt.budget)),
            ]
        };
        for ((key, before), (_, now)) in
            keys(old).into_iter().zip(keys(new)).filter(|(a, b)| a != b)
        {
            self.add(Aspect::Model, false, format!("`{key}` was {before} and is now {now}"));
        }
    }
}
