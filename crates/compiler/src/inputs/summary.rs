//! Builds the inputs of a prompt that summarizes dropped turns. This module does not call the model.

use cuecard_core::conversation::Message;
use cuecard_core::{Diagnostic, Role};

use crate::ir::Inputs;
use crate::load::{InputType, SUMMARY_INPUT, Summarizer, convert};
use crate::template::BoundValue;

impl Summarizer {
    /// Returns whether the caller's `inputs` already have the summary.
    pub fn is_given(&self, inputs: &Inputs) -> bool {
        inputs.has_value(&self.step.input.name)
    }

    /// Returns the turns of the history in the caller's `inputs`.
    pub fn history(&self, inputs: &Inputs) -> Result<Vec<Message>, Diagnostic> {
        let given = inputs.0.get(&*self.history.name).or(self.history.default.as_ref());
        Ok(match given.map(|value| convert(&self.history, value)).transpose()? {
            Some(BoundValue::Messages(turns)) => turns.into_owned(),
            _ => Vec::new(),
        })
    }

    /// Returns the inputs that ask the prompt to add `turns` to the `previous` summary, which may be empty.
    pub fn inputs(&self, previous: &str, turns: &[Message]) -> Inputs {
        let prompt = &self.step.prompt;
        let takes_summary = prompt.inputs.iter().any(|input| *input.name == *SUMMARY_INPUT);
        let inputs =
            if takes_summary { Inputs::new().set(SUMMARY_INPUT, previous) } else { Inputs::new() };
        let mut all = Vec::new();
        if !takes_summary && !previous.is_empty() {
            all.push(Message::text(
                Role::User,
                format!("{}\n{previous}", prompt.locale.omitted_turns()),
            ));
        } else if turns.first().is_some_and(|first| first.role != Role::User) {
            // A history has to start with a user's turn.
            all.push(Message::text(Role::User, prompt.locale.omitted_turns()));
        }
        all.extend(turns.iter().filter(|turn| turn.role != Role::System).cloned());
        let name = &*self.turns_input.name;
        match self.turns_input.kind {
            InputType::Messages => inputs.conversation(name, all),
            _ => inputs.set(name, Vec::from_iter(all.iter().map(transcript)).join("\n")),
        }
    }
}

/// Writes `turn` as a line of a transcript. The role is in parentheses, because the guard would take a line that
/// starts with `assistant:` for a forged turn.
fn transcript(turn: &Message) -> String {
    let calls = turn.tool_calls().map(|call| format!("{}({})", call.name, call.arguments));
    format!(
        "({}) {}",
        turn.role,
        Vec::from_iter(turn.texts().map(str::to_owned).chain(calls)).join("\n")
    )
}
