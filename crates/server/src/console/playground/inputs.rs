//! Builds the playground's form from a prompt's declared inputs, and converts the form's values to inputs.

use std::path::Path;

use cuecard::prompt::InputDeclaration;
use cuecard::{InputType, Inputs, Prompt};
use maud::{Markup, html};

use super::InputForm;
use crate::App;
use crate::console::forms::drop_zone;
use crate::console::lang::Lang;
use crate::error::ApiError;

/// Renders the form without values. The page's script fills them in.
pub(super) fn form(lang: Lang, prompt: &Prompt) -> Markup {
    html! {
        @for input in prompt.inputs() {
            @let is_short = matches!(
                input.kind,
                InputType::String | InputType::Number | InputType::Boolean | InputType::Datetime | InputType::Files,
            );
            div.input.wide[!is_short] data-input=(input.name) {
                label for=[(input.kind != InputType::Files).then(|| format!("input-{}", input.name))] {
                    b { (input.name) }
                    span.muted {
                        (input.kind)
                        @if input.is_trusted() { " · " (lang.pick("trusted", "可信")) }
                        @if prompt.has_step(&input.name) {
                            " · " (lang.pick(
                                "a step's reply: a stand-in for the preview, or empty for a run to ask",
                                "某一步的回复：预览需填写示例，留空则运行时生成",
                            ))
                        } @else if input.optional { " · " (lang.pick("optional", "可选")) }
                    }
                }
                (control(lang, input))
                @if let Some(description) = &input.description { p.muted { (description) } }
            }
        }
        @if prompt.inputs().is_empty() { p.muted { (lang.pick("This prompt takes no input.", "此提示词没有输入。")) } }
    }
}

/// Renders the form control that suits an input's type.
fn control(lang: Lang, InputDeclaration { name, kind, .. }: &InputDeclaration) -> Markup {
    let id = format!("input-{name}");
    let example = match kind {
        InputType::Number => "42",
        InputType::Datetime => "2027-01-31T09:30:00",
        InputType::Messages => {
            r#"[{"role": "user", "content": "…"}, {"role": "assistant", "content": "…"}]"#
        }
        InputType::Tools => r#"[{"type": "function", "function": {"name": "…"}}]"#,
        InputType::Chunks => r#"[{"text": "…", "source": "…"}]"#,
        InputType::Vector => "[0.1, 0.2]",
        _ => "",
    };
    html! {
        @match kind {
            InputType::Files => (drop_zone(lang, name)),
            InputType::Boolean => select id=(id) name=(name) {
                option value="" { "–" }
                option { "true" }
                option { "false" }
            },
            InputType::String | InputType::Number | InputType::Datetime => input id=(id) name=(name)
                placeholder=(example) autocomplete="off";,
            InputType::Text => textarea id=(id) name=(name) rows="2" {},
            _ => textarea.mono id=(id) name=(name) rows="2" placeholder=(example) spellcheck="false" {},
        }
    }
}

/// Converts the form values that `prompt` declares, using the uploads of the API key `owner`. A required list
/// that is left blank becomes an empty list.
pub(super) fn from_form(
    app: &App,
    owner: &str,
    form: &InputForm,
    prompt: &Prompt,
) -> Result<Inputs, ApiError> {
    let mut inputs = Inputs::new();
    for InputDeclaration { name, kind, optional, .. } in prompt.inputs() {
        let name = &**name;
        let text = form.values.get(name).map_or("", String::as_str);
        inputs = match kind {
            InputType::Files => {
                let uploads = form.uploads.get(name).map_or(&[][..], Vec::as_slice);
                inputs.files(name, app.attachments(owner, uploads)?)
            }
            // A blank input that a chained step produces is left unset, so that the step runs.
            _ if text.is_empty() && prompt.has_step(name) => inputs,
            InputType::Messages | InputType::Tools | InputType::Chunks
                if text.trim().is_empty() && !optional =>
            {
                inputs.set_unparsed(name, "[]")
            }
            InputType::String | InputType::Text => inputs.set_unparsed(name, text),
            _ => inputs.set_unparsed(name, text.trim()),
        };
    }
    Ok(inputs.select_for(prompt, Path::new(""))?)
}
