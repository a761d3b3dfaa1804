//! What the playground opens on: a recorded call, a published version, or a first prompt to change.

use std::collections::BTreeMap;

use cuecard::registry::{PRODUCTION, PromptFiles};
use serde::Serialize;

use super::Filled;
use crate::console::visit::Visit;
use crate::refusal::ApiError;

#[derive(Serialize)]
pub(super) struct Opening {
    pub(super) prompt: PromptFiles,
    inputs: Filled,
    /// What the page keeps its draft under, and its inputs, which all versions of a prompt share.
    keys: [String; 2],
    /// The name and the version that it is, if it is published.
    #[serde(skip)]
    pub(super) version: Option<[String; 2]>,
    /// What its reader should know of it.
    #[serde(skip)]
    pub(super) note: Option<&'static str>,
}

impl Opening {
    pub(super) fn of(visit: &Visit) -> Result<Self, ApiError> {
        let demo = visit.app.demo.as_ref().map(|_| format!("support@{PRODUCTION}"));
        match (visit.get("call"), visit.get("prompt").or(demo.as_deref())) {
            (Some(call), _) => Self::call(visit, call),
            (None, Some(reference)) => Self::published(visit, reference),
            (None, None) => Ok(Self::starter(visit)),
        }
    }

    fn published(visit: &Visit, reference: &str) -> Result<Self, ApiError> {
        let cuecard::registry::Shown { version, files } = visit.engine().show(reference)?;
        let inputs =
            visit.app.demo.as_ref().and_then(|demo| demo.sample(&version.name)).unwrap_or_default();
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

    fn call(visit: &Visit, id: &str) -> Result<Self, ApiError> {
        let (call, t) = (visit.engine().call(id)?, visit.t);
        let mut opening = Self::published(
            visit,
            &crate::console::calls::version_of(visit.engine(), &call.summary)?,
        )?;
        let given = call.text.as_ref().and_then(|text| text["inputs"].as_object());
        if let Some(given) = given {
            opening.inputs.values = Filled::of(given, &opening.prompt.load()?).values;
        }
        opening.keys[1] = format!("call {id}");
        opening.note = Some(match given {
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

    fn starter(visit: &Visit) -> Self {
        let (t, model) =
            (visit.t, visit.engine().settings().model.as_deref().unwrap_or("openai/gpt-5.4-mini"));
        let rule = t.of(
            "Answer from the documents, and cite them by their locators.",
            "请根据文档回答，并用定位符注明出处。",
        );
        let text = include_str!("starter.yaml").replace("MODEL", model).replace("RULE", rule);
        let question =
            t.of("What do these documents say about refunds?", "这些文档对退款是怎么规定的？");
        Self {
            prompt: PromptFiles { main: "prompt.yaml".into(), files: BTreeMap::from([("prompt.yaml".into(), text)]) },
            inputs: Filled { values: BTreeMap::from([("question".into(), question.into())]), ..Filled::default() },
            keys: Default::default(),
            version: None,
            note: Some(t.of(
                "Change this prompt, drop a document on it, and watch the request. Nothing is sent until you run it.",
                "修改这个提示词、拖入文档，即可看到请求的变化。点击运行之前不会发送任何内容。",
            )),
        }
    }
}
