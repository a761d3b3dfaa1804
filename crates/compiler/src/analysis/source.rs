//! A prompt file that is to be revised. What a revision does not change keeps its comments and its layout,
//! so that the diff shows the change and nothing else.

use cuecard_core::{Code, Diagnostic, Limits};
use serde_json::{Map, Value, json};

use crate::inputs::Literal;
use crate::load::spec::PromptSpec;
use crate::load::{Prompt, short_form};
use crate::yaml::Document;

/// A prompt file, with the texts in it that may be rewritten.
#[derive(Debug, Clone)]
pub struct PromptSource {
    document: Document,
    written: Map<String, Value>,
    /// For a file in the short form, the inputs that it has without saying so.
    inferred: Map<String, Value>,
}

/// A template that prints just `text`, if there is one.
pub fn as_template(text: &str) -> Option<String> {
    let has_syntax = ["{{", "{%", "{#"].iter().any(|start| text.contains(start));
    (!text.contains("endraw")).then(|| {
        if has_syntax { format!("{{% raw %}}{text}{{% endraw %}}") } else { text.to_owned() }
    })
}

fn parse(document: &Document) -> Result<Map<String, Value>, Diagnostic> {
    Ok(document
        .parse::<Literal>(&Limits::default())?
        .exact(document)
        .as_object()
        .cloned()
        .unwrap_or_default())
}

fn has_words(template: &str) -> bool {
    let outside = template.split('{').enumerate().map(|(index, part)| {
        if index == 0 { part } else { part.rsplit_once('}').map_or("", |(_, after)| after) }
    });
    // A label such as `Question:` is not worth a call.
    outside.flat_map(str::chars).filter(|c| c.is_alphabetic()).map(char::len_utf8).sum::<usize>()
        > 10
}

/// The texts of `sections` and of their groups that are not frozen.
fn open_texts(sections: &mut Value) -> Vec<&mut Value> {
    let open =
        sections.as_array_mut().into_iter().flatten().filter(|section| section["frozen"] != true);
    let keys = open.filter_map(Value::as_object_mut).flatten();
    keys.flat_map(|(key, value)| match key.as_str() {
        "text" if value.as_str().is_some_and(has_words) => vec![value],
        "sections" | "first" => open_texts(value),
        _ => Vec::new(),
    })
    .collect()
}

fn texts_of(file: &mut Map<String, Value>) -> Vec<&mut Value> {
    let of_key = file.iter_mut().flat_map(|(key, value)| match key.as_str() {
        "system_prompt" => vec![value],
        "sections" => open_texts(value),
        _ => Vec::new(),
    });
    of_key.collect()
}

impl PromptSource {
    /// The file `document`, from which `prompt` was loaded.
    pub fn new(document: Document, prompt: &Prompt) -> Result<Self, Diagnostic> {
        let inferred = prompt.inputs.iter().filter(|input| !input.is_declared);
        let inferred = inferred
            .map(|input| {
                (input.name.to_string(), json!({"type": input.kind, "optional": input.optional}))
            })
            .collect();
        Ok(Self { written: parse(&document)?, document, inferred })
    }

    /// Whether the file has `key` at its top.
    pub fn has(&self, key: &str) -> bool {
        self.written.contains_key(key)
    }

    /// The templates in this file that have words of their own and are not frozen. A fragment never changes.
    pub fn texts(&self) -> Vec<String> {
        texts_of(&mut self.written.clone())
            .into_iter()
            .map(|text| text.as_str().unwrap_or_default().to_owned())
            .collect()
    }

    /// The file with other `texts`; with `turns`, by the user and the model in turn, after its first system
    /// sections; and with `keys` set at its top, in their order.
    pub fn revised(
        &self,
        texts: &[String],
        turns: &[&str],
        keys: Map<String, Value>,
    ) -> Result<String, Diagnostic> {
        let mut file = self.written.clone();
        texts_of(&mut file)
            .into_iter()
            .zip(texts)
            .for_each(|(old, new)| *old = new.as_str().into());
        if !turns.is_empty() {
            self.spell_out(&mut file);
            add_turns(&mut file["sections"], turns);
        }
        let mut next = 0;
        for (key, value) in keys {
            let at = file.keys().position(|own| *own == key).unwrap_or(next);
            file.shift_insert(at, key, value);
            next = at + 1;
        }
        // Lines cannot be reused from a file that is one flow map, or where an anchor was in what changed.
        let spliced = self
            .spliced(&file)?
            .filter(|text| parse(&Document::new("", text)).is_ok_and(|read| read == file));
        spliced.map_or_else(|| to_yaml(&Value::Object(file)), Ok)
    }

    /// The short form has no place for more turns.
    fn spell_out(&self, file: &mut Map<String, Value>) {
        let Some(at) = file.keys().position(|key| key == "system_prompt") else { return };
        let text =
            file.shift_remove("system_prompt").and_then(|text| Some(text.as_str()?.to_owned()));
        let mut spec = PromptSpec::default();
        short_form::rewrite(&mut spec, &text.unwrap_or_default().into());
        let mut inputs = file.get("inputs").and_then(Value::as_object).cloned().unwrap_or_default();
        let usual = json!(spec.inputs).as_object().cloned().unwrap_or_default();
        for (name, input) in usual.into_iter().chain(self.inferred.clone()) {
            inputs.entry(name).or_insert(input);
        }
        file.shift_insert(at, "sections".into(), json!(spec.sections));
        file.shift_insert(at, "inputs".into(), inputs.into());
    }

    /// `file`, in the old lines of each key and each section that is unchanged.
    fn spliced(&self, file: &Map<String, Value>) -> Result<Option<String>, Diagnostic> {
        let (head, blocks) = cut(&self.document.text, |line| {
            line.starts_with(|c: char| c.is_alphabetic() || c == '"' || c == '\'')
        });
        if blocks.len() != self.written.len() {
            return Ok(None);
        }
        let mut text = head;
        for (key, value) in file {
            let old = self.written.iter().zip(&blocks).find(|((own, _), _)| *own == key);
            text += &match old {
                Some(((_, before), block)) if before == value => block.clone(),
                Some(((_, Value::Array(before)), block)) => {
                    spliced_list(block, before, key, value)?
                }
                _ => comments(old.map_or("", |(_, block)| block)) + &to_yaml(&json!({key: value}))?,
            };
        }
        Ok(Some(text))
    }
}

fn add_turns(sections: &mut Value, turns: &[&str]) {
    let Some(sections) = sections.as_array_mut() else { return };
    let is_system = |section: &Value| {
        section["role"] == "system"
            || section["use"].as_str().is_some_and(|name| name.starts_with("std/"))
    };
    // A fragment may have a role of its own, so it counts as system text if more of that follows.
    let leading = sections
        .iter()
        .take_while(|section| {
            is_system(section) || (section["role"].is_null() && !section["use"].is_null())
        })
        .count();
    let at = sections[..leading].iter().rposition(is_system).map_or(0, |last| last + 1);
    let mut ids =
        (1..).map(
            |number| if number == 1 { "examples".to_owned() } else { format!("examples-{number}") },
        );
    let id = ids.find(|id| sections.iter().all(|section| section["id"] != **id));
    let turns = turns
        .iter()
        .zip(["user", "assistant"].into_iter().cycle())
        .map(|(text, role)| json!({"role": role, "text": text}));
    sections.insert(at, json!({"id": id, "frozen": true, "sections": Vec::from_iter(turns)}));
}

/// The lines before the first that `starts` a block, and then each block.
fn cut(text: &str, starts: impl Fn(&str) -> bool) -> (String, Vec<String>) {
    let mut blocks = vec![String::new()];
    for line in text.lines() {
        if starts(line) {
            // The comments above a block are its own, but those at the top are the file's.
            let indent = |line: &str| line.len() - line.trim_start().len();
            let is_above = |other: &&str| {
                other.trim().is_empty()
                    || (other.trim_start().starts_with('#') && indent(other) <= indent(line))
            };
            let comments = blocks[1..].last_mut().map(|block| {
                let bytes: usize =
                    block.split_inclusive('\n').rev().take_while(is_above).map(str::len).sum();
                block.split_off(block.len() - bytes)
            });
            blocks.push(comments.unwrap_or_default());
        }
        blocks.last_mut().into_iter().for_each(|block| block.extend([line, "\n"]));
    }
    (blocks.remove(0), blocks)
}

/// Those above a block.
fn comments(block: &str) -> String {
    block
        .split_inclusive('\n')
        .take_while(|line| line.trim().is_empty() || line.trim_start().starts_with('#'))
        .collect()
}

fn spliced_list(
    block: &str,
    before: &[Value],
    key: &str,
    now: &Value,
) -> Result<String, Diagnostic> {
    let first = block.lines().find(|line| line.trim_start().starts_with("- ")).unwrap_or_default();
    let indent = &first[..first.len() - first.trim_start().len()];
    let (mut text, items) =
        cut(block, |line| line.strip_prefix(indent).is_some_and(|rest| rest.starts_with("- ")));
    if items.len() != before.len() {
        return to_yaml(&json!({key: now}));
    }
    let now = now.as_array().map_or(&[][..], Vec::as_slice);
    let mut replaced = before.iter().zip(&items).filter(|(old, _)| !now.contains(old));
    for item in now {
        if let Some(index) = before.iter().position(|old| old == item) {
            text += &items[index];
            continue;
        }
        // Only the examples are new, and only they are frozen among what has changed.
        text.extend(
            (item["frozen"] != true)
                .then(|| replaced.next())
                .flatten()
                .map(|(_, lines)| comments(lines)),
        );
        for line in to_yaml(&json!([item]))?.lines() {
            text.extend([if line.is_empty() { "" } else { indent }, line, "\n"]);
        }
    }
    Ok(text)
}

fn to_yaml(value: &Value) -> Result<String, Diagnostic> {
    // A folded line would differ in a diff wherever a word moved.
    let options = serde_saphyr::ser_options! { compact_list_indent: false, min_fold_chars: usize::MAX, folded_wrap_chars: usize::MAX };
    serde_saphyr::to_string_with_options(value, options).map_err(|error| {
        Diagnostic::error(Code::InvalidYaml, format!("cannot write the prompt: {error}"))
    })
}
