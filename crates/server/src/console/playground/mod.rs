//! The playground: a prompt and its inputs on one side, and the request that they make on the other.
//!
//! The page holds the draft, and sends it whole with each keystroke; its files go by their ids.

mod inputs;
mod opening;
mod page;
mod reply;
mod request;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::Response;
use cuecard::keys::KeyRole;
use cuecard::registry::{PromptFiles, Served};
use cuecard::{Engine, Inputs, Options, Prompt, block_on, operations};
use maud::html;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(super) use self::page::page;
use super::lang::Lang;
use super::uploads::Upload;
use super::widgets::diagnostics;
use crate::events::event;
use crate::refusal::ApiError;
use crate::{App, rest};

/// What has been typed into the form of inputs, and dropped on it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Filled {
    pub(crate) values: BTreeMap<String, String>,
    pub(crate) uploads: BTreeMap<String, Vec<Upload>>,
}

impl Filled {
    /// With `inputs` as a person would type them. Files are left out, since only their names are known.
    pub(crate) fn of(inputs: &serde_json::Map<String, Value>, prompt: &Prompt) -> Self {
        let typed = |value: &Value| match value {
            Value::String(text) => text.clone(),
            Value::Array(items) if items.iter().any(Value::is_object) => {
                format!("[{}]", Vec::from_iter(items.iter().map(Value::to_string)).join(",\n "))
            }
            other => other.to_string(),
        };
        let own = prompt.inputs().iter().filter(|input| input.kind != cuecard::InputType::Files);
        let given = own.filter_map(|input| {
            Some((
                input.name.to_string(),
                typed(inputs.get(&*input.name).filter(|value| !value.is_null())?),
            ))
        });
        Self { values: given.collect(), uploads: BTreeMap::new() }
    }
}

/// One side of a comparison, or all that there is.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Pane {
    /// `a` or `b`, which starts the ids in its markup.
    side: char,
    prompt: PromptFiles,
    /// A published prompt in place of that.
    reference: Option<String>,
    model: Option<String>,
    window: Option<u32>,
    /// The index of the request to show, of a split.
    #[serde(default)]
    request: usize,
    inputs: Filled,
}

impl Pane {
    fn prompt(&self, engine: &Engine) -> cuecard::Result<Arc<Prompt>> {
        self.reference
            .as_ref()
            .map_or_else(|| self.prompt.load().map(Arc::new), |reference| engine.resolve(reference))
    }

    /// The inputs and the options of a call of `prompt` by the key `owner`.
    fn call(
        &self,
        app: &App,
        prompt: &Prompt,
        caller: operations::Caller,
    ) -> Result<(Inputs, Options), ApiError> {
        let inputs = inputs::read(app, &caller.author.unwrap_or_default(), &self.inputs, prompt)?;
        Ok((
            inputs,
            Options {
                model: self.model.clone(),
                window: self.window.map(|tokens| tokens as usize),
                ..caller.options
            },
        ))
    }

    /// What the page shows for it. A mistake in the prompt or the inputs is part of that, and no refusal.
    fn preview(&self, app: &App, t: Lang, caller: operations::Caller) -> Result<Value, ApiError> {
        let prompt = match self.prompt(&app.engine) {
            Ok(prompt) => prompt,
            Err(mistake) => {
                return Ok(
                    json!({"diagnostics": diagnostics(mistake.diagnostics()).into_string()}),
                );
            }
        };
        let (inputs, options) = self.call(app, &prompt, caller)?;
        let mut shown =
            json!({"form": inputs::form(t, &prompt).into_string(), "identity": prompt.identity()});
        let found = match app.engine.preview(&prompt, &inputs, &options) {
            Ok(preview) => {
                shown["parts"] = request::parts(t, self.side, &preview, self.request)?;
                shown["window"] = json!({
                    "now": preview.requests[0].manifest.tokens.window,
                    "most": preview.model_window,
                });
                preview.warnings
            }
            Err(mistake) => mistake.diagnostics().to_vec(),
        };
        shown["diagnostics"] = diagnostics(&found).into_string().into();
        Ok(shown)
    }
}

fn read(body: &[u8]) -> Result<Pane, ApiError> {
    serde_json::from_slice(body).map_err(rest::invalid)
}

pub(super) async fn preview(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, ApiError> {
    let t = Lang::of_request(request.headers());
    let admitted = app.admit(request, KeyRole::Admin).await?;
    admitted
        .respond(move |_, body, caller, _| Ok(read(&body)?.preview(&app, t, caller)?.to_string()))
        .await
}

/// Streams each piece of the reply's `text`, and then the `html` of the whole. The call is recorded as any other.
pub(super) async fn run(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, ApiError> {
    let t = Lang::of_request(request.headers());
    let admitted = app.admit(request, KeyRole::Admin).await?;
    admitted
        .respond(move |engine, body, caller, events| {
            let pane = read(&body)?;
            let Served { prompt, attribution, .. } = Served::new(pane.prompt(engine)?, None)?;
            let (inputs, options) = pane.call(&app, &prompt, caller)?;
            let (options, say) = (
                Options { record: Some(attribution), ..options },
                |text: &str| events.send(&json!({"text": text})),
            );
            say("");
            let replies = match prompt.is_split() {
                true => block_on(engine.run_all(&prompt, &inputs, &options)),
                false => block_on(engine.stream(&prompt, &inputs, &options, say)).map(|reply| vec![reply]),
            };
            let shown = match &replies {
                Ok(replies) => html! {
                    @for (index, one) in replies.iter().enumerate() {
                        (reply::whole(t, &format!("{}{index}", pane.side), one))
                    }
                },
                Err(failed) => html! {
                    (diagnostics(failed.error.diagnostics()))
                    @if let Some(one) = &failed.reply { (reply::whole(t, &pane.side.to_string(), one)) }
                },
            };
            Ok(event(&json!({"html": shown.into_string()})))
        })
        .await
}
