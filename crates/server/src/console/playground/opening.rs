//! The playground's initial content: a recorded call, a published version or a starter prompt.

use std::collections::BTreeMap;

use cuecard::registry::{PRODUCTION, PromptFiles};
use serde::Serialize;

use super::InputForm;
use crate::console::page_request::PageRequest;
use crate::error::ApiError;

#[derive(Serialize)]
pub(super) struct InitialState {
    pub(super) prompt: PromptFiles,
    inputs: InputForm,
    /// The session storage keys for the draft and for the inputs. All versions of a prompt share their inputs.
    keys: [String; 2],
    /// The prompt's name and version, if it is published.
    #[serde(skip)]
    pub(super) version: Option<[String; 2]>,
    /// A notice to show above the editor.
    #[serde(skip)]
    pub(super) note: Option<&'static str>,
}

impl InitialState {
    pub(super) fn of(request: &PageRequest) -> Result<Self, ApiError> {
        let demo = request.app.demo.as_ref().map(|_| format!("support@{PRODUCTION}"));
        match (request.get("call"), request.get("prompt").or(demo.as_deref())) {
            (Some(call), _) => Self::call(request, call),
            (None, Some(reference)) => Self::published(request, reference),
            (None, None) => Ok(Self::starter(request)),
        }
    }

    fn published(request: &PageRequest, reference: &str) -> Result<Self, ApiError> {
        let cuecard::registry::VersionWithFiles { version, files } =
            request.engine().show(reference)?;
        let inputs = request
            .app
            .demo
            .as_ref()
            .and_then(|demo| demo.sample(&version.name))
            .unwrap_or_default();
        Ok(Self {
            prompt: files,
            inputs,
            keys: [
                format!("{}@{} {}", version.name, version.version, version.checksum),
                version.name.clone(),
            ],
            version: Some([version.name, version.version]),
            note: None,
        })
    }

    fn call(request: &PageRequest, id: &str) -> Result<Self, ApiError> {
        let t = request.t;
        let call = request.engine().call(id)?;
        let mut opening = Self::published(
            request,
            &crate::console::calls::version_of(request.engine(), &call.summary)?,
        )?;
        let recorded_inputs = call.text.as_ref().and_then(|text| text["inputs"].as_object());
        if let Some(recorded_inputs) = recorded_inputs {
            opening.inputs.values = InputForm::of(recorded_inputs, &opening.prompt.load()?).values;
        }
        opening.keys[1] = format!("call {id}");
        opening.note = Some(match recorded_inputs {
            Some(_) => t.of(
                "These are the call's inputs, masked. Its files were not kept.",
                "以下是该调用的输入（已遮蔽）。其文件未保存。",
            ),
            None => t.of(
                "This is the call's prompt. Its inputs were not recorded.",
                "这是该调用的提示词。其输入未被记录。",
            ),
        });
        Ok(opening)
    }

    fn starter(request: &PageRequest) -> Self {
        let t = request.t;
        let model = request.engine().settings().model.as_deref().unwrap_or("openai/gpt-5.4-mini");
        let rule = t.of(
            "Answer from the documents, and cite them by their locators.",
            "请根据文档回答，并用定位符注明出处。",
        );
        let text = include_str!("starter.yaml").replace("MODEL", model).replace("RULE", rule);
        let question =
            t.of("What do these documents say about refunds?", "这些文档对退款是怎么规定的？");
        Self {
            prompt: PromptFiles { main: "prompt.yaml".into(), files: BTreeMap::from([("prompt.yaml".into(), text)]) },
            inputs: InputForm { values: BTreeMap::from([("question".into(), question.into())]), ..InputForm::default() },
            keys: Default::default(),
            version: None,
            note: Some(t.of(
                "Change this prompt, drop a document on it, and watch the request. Nothing is sent until you run it.",
                "修改这个提示词、拖入文档，即可看到请求的变化。点击运行之前不会发送任何内容。",
            )),
        }
    }
}
