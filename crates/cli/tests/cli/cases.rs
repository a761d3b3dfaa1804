//! Runs every file in `cases/` through the Rust API and the command line. Both must give the same
//! bytes, and those must read as the case expects. `cases/README.md` describes the files.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs;
use std::path::Path;

use cuecard::manifest::{Finding, Status};
use cuecard::{Compiled, Engine, Manifest, Options, Request, Settings};
use serde::Deserialize;

use crate::{repository_root, run, temp_dir_with};

/// One file in `cases/`.
#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Case {
    prompt: String,
    inputs: String,
    files: BTreeMap<String, String>,
    model: Option<String>,
    grant: Option<String>,
    expect: String,
}

/// Formats a compiled request in the form that a case's `expect` has.
fn transcript(Compiled { request, manifest, .. }: &Compiled) -> String {
    let mut text = if request.protocol() != cuecard::conversation::Protocol::Chat {
        format_body(request)
    } else {
        format_chat_request(request)
    };
    append_manifest(&mut text, manifest);
    text
}

/// Formats a request of another protocol than chat completions, with a line for each field and list item.
fn format_body(request: &Request) -> String {
    let lines = |(field, value): (&String, &serde_json::Value)| match value.as_array() {
        Some(items) => {
            items.iter().fold(format!("{field}:\n"), |text, item| format!("{text}- {item}\n"))
        }
        None => format!("{field}: {value}\n"),
    };
    serde_json::to_value(request).unwrap().as_object().unwrap().iter().map(lines).collect()
}

fn format_chat_request(request: &Request) -> String {
    let mut text = String::new();
    for message in serde_json::to_value(request).unwrap()["messages"].as_array().unwrap() {
        let mut other_fields = message.as_object().unwrap().clone();
        let [role, content] =
            ["role", "content"].map(|key| other_fields.shift_remove(key).unwrap());
        let other_fields = if other_fields.is_empty() {
            String::new()
        } else {
            format!(" {}", serde_json::json!(other_fields))
        };
        writeln!(text, "[{}]{other_fields}", role.as_str().unwrap()).unwrap();
        if !content.is_null() {
            writeln!(text, "{}", content.as_str().map_or(content.to_string(), str::to_owned))
                .unwrap();
        }
    }
    for tool in request.tools() {
        writeln!(text, "= tool: {}", tool.function()).unwrap();
    }
    for (field, value) in
        request.parameters().iter().filter(|(field, _)| !field.starts_with("max_"))
    {
        writeln!(text, "= {field}: {value}").unwrap();
    }
    text
}

/// Appends a line for each dropped or truncated item, each finding and each warning.
fn append_manifest(text: &mut String, manifest: &Manifest) {
    for item in manifest.pieces.iter().filter(|item| item.status != Status::Kept) {
        let source = &item.source;
        let locator = item.locator.as_deref().unwrap_or("*");
        let status = item.status;
        let reason = item.reason.unwrap();
        writeln!(
            text,
            "= {status:?} {} of {}, {source}#{locator}: {reason:?}",
            item.count, item.section
        )
        .unwrap();
    }
    for finding in &manifest.findings {
        let Finding { kind, rule, action, field, start, end, .. } = finding;
        let field = field.as_ref().map(|field| format!(" {field}")).unwrap_or_default();
        let span =
            start.zip(*end).map(|(start, end)| format!(" {start}..{end}")).unwrap_or_default();
        writeln!(text, "= {action} {kind} ({rule}), {}{field}{span}", finding.location()).unwrap();
    }
    // Whether a model is retired depends on today's date, and a case must not.
    for warning in manifest.warnings.iter().filter(|warning| warning.code != "model-retired") {
        writeln!(text, "= warning[{}]: {}", warning.code, warning.message).unwrap();
    }
}

/// Compiles `case` through the Rust API and the command line, checks that they agree, and returns the result.
fn run_case(case: &Case) -> String {
    let main_files = [("prompt.yaml", &*case.prompt), ("inputs.yaml", &*case.inputs)];
    let dir =
        temp_dir_with(case.files.iter().map(|(name, text)| (&**name, &**text)).chain(main_files));
    let dir = dir.path();
    let model = case.model.as_deref().unwrap_or("openai/gpt-4o");

    let options =
        Options { grants: case.grant.iter().cloned().collect(), ..Options::for_model(model) };
    let engine_with_mask_key = |mut settings: Settings| {
        settings.mask_key = Some(cuecard::guard::MaskKey::new(crate::MASK_KEY));
        Engine::new(settings)
    };
    let compiled = Settings::discover(dir).map(engine_with_mask_key).and_then(|engine| {
        let prompt = engine.load(dir.join("prompt.yaml"))?;
        engine.compile(&prompt, &engine.load_inputs(&prompt, dir.join("inputs.yaml"))?, &options)
    });
    let relative = |text: String| text.replace(&format!("{}/", dir.display()), "");

    let grant = case.grant.as_ref().map(|scope| format!("--grant {scope}")).unwrap_or_default();
    let output = run(
        dir,
        &format!("compile prompt.yaml --inputs inputs.yaml --json --model {model} {grant}"),
    );
    match compiled {
        Ok(compiled) => {
            assert_eq!(
                output.stdout.trim_end(),
                relative(serde_json::to_string_pretty(&compiled).unwrap())
            );
            transcript(&compiled)
        }
        Err(error) => {
            let diagnostics = relative(serde_json::to_string(error.diagnostics()).unwrap());
            assert_eq!(relative(output.json()["diagnostics"].to_string()), diagnostics);
            relative(format!("{error}\n"))
        }
    }
}

/// Rewrites the case file at `path`, whose content is `text`, so that it expects `actual`.
fn update_expectation(path: &Path, text: &str, actual: &str) {
    let indented = actual
        .lines()
        .map(|line| if line.is_empty() { "\n".into() } else { format!("  {line}\n") });
    let head = text.split("\nexpect:").next().unwrap().trim_end();
    fs::write(path, format!("{head}\nexpect: |\n{}", indented.collect::<String>())).unwrap();
}

#[test]
fn every_case_matches_its_expected_output() {
    let list =
        |dir: &Path| fs::read_dir(dir).into_iter().flatten().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = list(&repository_root().join("cases"))
        .flat_map(|topic| list(&topic).collect::<Vec<_>>())
        .collect();
    assert!(!paths.is_empty());
    let mut failures = String::new();
    for path in paths {
        let text = fs::read_to_string(&path).unwrap();
        let case: Case =
            serde_saphyr::from_str(&text).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        match run_case(&case) {
            actual if actual == case.expect => {}
            actual if std::env::var_os("CUECARD_BLESS").is_some() => {
                update_expectation(&path, &text, &actual);
            }
            actual => {
                writeln!(failures, "{path:?} expects\n{}but gives\n{actual}", case.expect).unwrap();
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}
