//! Edits a prompt file. Unchanged parts keep their comments and layout, so a diff shows only the
//! edit.

use cuecard_core::{Code, Diagnostic, Limits};
use serde_json::{Map, Value, json};

use crate::inputs::Literal;
use crate::load::spec::PromptSpec;
use crate::load::{Prompt, short_form};
use crate::yaml::Document;

/// A prompt file whose templates can be rewritten.
#[derive(Debug, Clone)]
pub struct PromptSource {
    document: Document,
    parsed: Map<String, Value>,
    /// The inputs that the file uses without declaring them.
    inferred: Map<String, Value>,
}

/// Returns a template that prints exactly `text`, or `None` if `text` cannot be escaped.
pub fn as_template(text: &str) -> Option<String> {
    let has_syntax = ["{{", "{%", "{#"].iter().any(|start| text.contains(start));
    (!text.contains("endraw")).then(|| {
        if has_syntax { format!("{{% raw %}}{text}{{% endraw %}}") } else { text.to_owned() }
    })
}

fn parse(document: &Document) -> Result<Map<String, Value>, Diagnostic> {
    Ok(document
        .parse::<Literal>(&Limits::default())?
        .into_exact_json(document)
        .as_object()
        .cloned()
        .unwrap_or_default())
}

/// Returns whether `template` has enough text outside its tags to be worth rewriting.
fn has_words(template: &str) -> bool {
    let outside = template.split('{').enumerate().map(|(index, part)| {
        if index == 0 { part } else { part.rsplit_once('}').map_or("", |(_, after)| after) }
    });
    // A short label such as `Question:` is not worth a model call to rewrite.
    let letters = outside.flat_map(str::chars).filter(|c| c.is_alphabetic());
    letters.map(char::len_utf8).sum::<usize>() > 10
}

/// Returns the templates in `sections`, including nested ones, that are not frozen.
fn editable_texts(sections: &mut Value) -> Vec<&mut Value> {
    let editable =
        sections.as_array_mut().into_iter().flatten().filter(|section| section["frozen"] != true);
    let keys = editable.filter_map(Value::as_object_mut).flatten();
    keys.flat_map(|(key, value)| match key.as_str() {
        "text" if value.as_str().is_some_and(has_words) => vec![value],
        "sections" | "first" => editable_texts(value),
        _ => Vec::new(),
    })
    .collect()
}

/// Returns the editable templates of a parsed prompt file.
fn texts_of(file: &mut Map<String, Value>) -> Vec<&mut Value> {
    let of_key = file.iter_mut().flat_map(|(key, value)| match key.as_str() {
        "system_prompt" => vec![value],
        "sections" => editable_texts(value),
        _ => Vec::new(),
    });
    of_key.collect()
}

impl PromptSource {
    /// Parses `document`, the file from which `prompt` was loaded.
    pub fn new(document: Document, prompt: &Prompt) -> Result<Self, Diagnostic> {
        let inferred = prompt.inputs.iter().filter(|input| !input.is_declared);
        let inferred = inferred
            .map(|input| {
                (input.name.to_string(), json!({"type": input.kind, "optional": input.optional}))
            })
            .collect();
        Ok(Self { parsed: parse(&document)?, document, inferred })
    }

    /// Returns whether the file has the top-level `key`.
    pub fn has(&self, key: &str) -> bool {
        self.parsed.contains_key(key)
    }

    /// Returns the templates in this file that contain literal text and are not frozen. Fragments
    /// are never edited.
    pub fn texts(&self) -> Vec<String> {
        texts_of(&mut self.parsed.clone())
            .into_iter()
            .map(|text| text.as_str().unwrap_or_default().to_owned())
            .collect()
    }

    /// Returns the text of the file after these edits:
    ///
    /// - `texts` replace the templates that [`Self::texts`] returns.
    /// - `turns`, which alternate between user and assistant, are inserted after the leading system
    ///   sections.
    /// - `keys` are set at the top level, in the given order.
    pub fn revised(
        &self,
        texts: &[String],
        turns: &[&str],
        keys: Map<String, Value>,
    ) -> Result<String, Diagnostic> {
        let mut file = self.parsed.clone();
        for (old, new) in texts_of(&mut file).into_iter().zip(texts) {
            *old = new.as_str().into();
        }
        if !turns.is_empty() {
            self.expand_short_form(&mut file);
            add_turns(&mut file["sections"], turns);
        }
        let mut next = 0;
        for (key, value) in keys {
            let at = file.keys().position(|existing| *existing == key).unwrap_or(next);
            file.shift_insert(at, key, value);
            next = at + 1;
        }
        // The original lines cannot be reused if the file is a single flow map, or if an edit
        // removed a YAML anchor.
        let spliced = self
            .spliced(&file)?
            .filter(|text| parse(&Document::new("", text)).is_ok_and(|read| read == file));
        spliced.map_or_else(|| to_yaml(&Value::Object(file)), Ok)
    }

    /// Expands `system_prompt` to `sections`, because the shorthand cannot hold more turns.
    fn expand_short_form(&self, file: &mut Map<String, Value>) {
        let Some(at) = file.keys().position(|key| key == "system_prompt") else { return };
        let text =
            file.shift_remove("system_prompt").and_then(|text| Some(text.as_str()?.to_owned()));
        let mut spec = PromptSpec::default();
        short_form::rewrite(&mut spec, &text.unwrap_or_default().into());
        let mut inputs = file.get("inputs").and_then(Value::as_object).cloned().unwrap_or_default();
        let default_inputs = json!(spec.inputs).as_object().cloned().unwrap_or_default();
        for (name, input) in default_inputs.into_iter().chain(self.inferred.clone()) {
            inputs.entry(name).or_insert(input);
        }
        file.shift_insert(at, "sections".into(), json!(spec.sections));
        file.shift_insert(at, "inputs".into(), inputs.into());
    }

    /// Writes `file` as YAML, reusing the original lines of each unchanged key and section.
    fn spliced(&self, file: &Map<String, Value>) -> Result<Option<String>, Diagnostic> {
        let (head, blocks) = split_blocks(&self.document.text, |line| {
            line.starts_with(|c: char| c.is_alphabetic() || c == '"' || c == '\'')
        });
        if blocks.len() != self.parsed.len() {
            return Ok(None);
        }
        let mut text = head;
        for (key, value) in file {
            let old = self.parsed.iter().zip(&blocks).find(|((existing, _), _)| *existing == key);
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

/// Inserts `turns` as a frozen group of few-shot examples after the leading system sections.
fn add_turns(sections: &mut Value, turns: &[&str]) {
    let Some(sections) = sections.as_array_mut() else { return };
    let is_system = |section: &Value| {
        section["role"] == "system"
            || section["use"].as_str().is_some_and(|name| name.starts_with("std/"))
    };
    // A fragment may set its own role, so it counts as system text if a system section follows it.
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
    let turns: Vec<_> = turns.collect();
    sections.insert(at, json!({"id": id, "frozen": true, "sections": turns}));
}

/// Splits `text` at each line that `starts` a block. Returns the lines before the first block, and
/// the blocks.
fn split_blocks(text: &str, starts: impl Fn(&str) -> bool) -> (String, Vec<String>) {
    let mut blocks = vec![String::new()];
    for line in text.lines() {
        if starts(line) {
            // Comments above a block belong to it, except for those at the top of the file.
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
        if let Some(block) = blocks.last_mut() {
            block.extend([line, "\n"]);
        }
    }
    (blocks.remove(0), blocks)
}

/// Returns the comments and blank lines at the start of `block`.
fn comments(block: &str) -> String {
    block
        .split_inclusive('\n')
        .take_while(|line| line.trim().is_empty() || line.trim_start().starts_with('#'))
        .collect()
}

/// Writes the list `now` under `key`, reusing the lines in `block` of each item that was there
/// `before`.
fn spliced_list(
    block: &str,
    before: &[Value],
    key: &str,
    now: &Value,
) -> Result<String, Diagnostic> {
    let first = block.lines().find(|line| line.trim_start().starts_with("- ")).unwrap_or_default();
    let indent = &first[..first.len() - first.trim_start().len()];
    let (mut text, items) = split_blocks(block, |line| {
        line.strip_prefix(indent).is_some_and(|rest| rest.starts_with("- "))
    });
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
        // A changed item that is frozen must be the new examples, which replace no existing
        // section.
        if item["frozen"] != true
            && let Some((_, lines)) = replaced.next()
        {
            text += &comments(lines);
        }
        for line in to_yaml(&json!([item]))?.lines() {
            text.extend([if line.is_empty() { "" } else { indent }, line, "\n"]);
        }
    }
    Ok(text)
}

fn to_yaml(value: &Value) -> Result<String, Diagnostic> {
    // Do not fold long lines, since a small edit would reflow them and clutter the diff.
    let options = serde_saphyr::ser_options! { compact_list_indent: false, min_fold_chars: usize::MAX, folded_wrap_chars: usize::MAX };
    serde_saphyr::to_string_with_options(value, options).map_err(|error| {
        Diagnostic::error(Code::InvalidYaml, format!("cannot write the prompt: {error}"))
    })
}
