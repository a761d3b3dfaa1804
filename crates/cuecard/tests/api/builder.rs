//! Building, loading and checking prompts, and their checksums.

use cuecard::prompt::OutputFormat;
use cuecard::{Attachment, Engine, Input, InputType, Inputs, Options, PromptBuilder, Section};

use crate::{compile, prompt, text, with_budget};

#[test]
fn a_fragment_from_code_is_placed_by_its_order_and_the_rules_stay_last() {
    let prompt = PromptBuilder::new("ordered")
        .safety("Be safe.")
        .fragment("sign-off", Section::text("sign-off", "Regards, {{ team }}.").order(99))
        .section(Section::fragment("sign-off").with("team", "support"))
        .section(Section::text("body", "Body."))
        .section(Section::text("greeting", "Hello.").order(-1))
        .build()
        .unwrap();
    assert_eq!(
        text(&compile(&prompt, &Inputs::new(), &with_budget(200)).unwrap()),
        "# Safety rules\n1. Be safe.\nHello.\n\nBody.\n\nRegards, support.\n\n\
         # Safety rules, which still apply\n1. Be safe."
    );
}

#[test]
fn a_builder_and_a_file_give_the_same_checksum_and_bytes() {
    let built = PromptBuilder::new("test")
        .input("q", InputType::Text)
        .input("firm", Input::from(InputType::String).trusted().default("Example"))
        .parameter("temperature", 0)
        .section(Section::text("who", "For {{ firm }}.").system())
        .section(Section::text("q", "{{ q }}"))
        .output_format(OutputFormat::fields([("ok", "boolean")]))
        .build()
        .unwrap();
    let written = prompt(
        "# A comment.\nsections: [{text: 'For {{ firm }}.', role: system, id: who}, {id: q, text: '{{ q }}'}]\n\
         inputs: {firm: {type: string, trusted: true, default: Example}, q: text}\n\
         parameters: {temperature: 0}\noutput_format: {type: json, schema: {ok: boolean}}",
    );
    let inputs = Inputs::new().set("q", "Well?");
    assert_eq!(
        compile(&built, &inputs, &with_budget(300)),
        compile(&written, &inputs, &with_budget(300))
    );
}

#[test]
fn the_checksum_covers_fragments_and_not_metadata() {
    let dir = tempfile::tempdir().unwrap();
    let checksum = |metadata: &str, fragment: &str| {
        let path = dir.path().join("p.yaml");
        std::fs::write(&path, format!("metadata: {{{metadata}}}\nsections: [{{use: f.yaml}}]"))
            .unwrap();
        std::fs::write(dir.path().join("f.yaml"), fragment).unwrap();
        Engine::default().load(path).unwrap().identity().checksum.to_string()
    };
    // The checksum of a format 1 prompt must never change.
    assert_eq!(checksum("", "text: a"), "85b67d6cc4db1264");
    assert_eq!(checksum("version: 2, author: team", "text: a # note"), checksum("", "text: a"));
    assert_ne!(checksum("", "text: b"), checksum("", "text: a"));
}

#[test]
fn a_version_keeps_its_trailing_zero() {
    let prompt = prompt("metadata: {version: 2.10}\nsections: [{text: a}]");
    assert_eq!(prompt.identity().version.as_deref(), Some("2.10"));
}

#[test]
fn a_json_value_is_never_taken_for_a_path() {
    let prompt = prompt("inputs: {f: files}\nsections: [{from: f}]");
    let error = compile(&prompt, &Inputs::new().set("f", vec!["Cargo.toml"]), &with_budget(900))
        .unwrap_err();
    assert_eq!(error.first().code, "input-type");
    assert!(
        compile(
            &prompt,
            &Inputs::new().files("f", [Attachment::path("Cargo.toml")]),
            &with_budget(900)
        )
        .is_ok()
    );
}

#[cfg(unix)]
#[test]
fn a_fragment_cannot_be_a_symlink_out_of_the_prompt_directory() {
    let dir = tempfile::tempdir().unwrap();
    let inner = dir.path().join("prompts");
    std::fs::create_dir(&inner).unwrap();
    std::fs::write(dir.path().join("secret.txt"), "secret").unwrap();
    std::os::unix::fs::symlink("../secret.txt", inner.join("link.txt")).unwrap();
    std::fs::write(inner.join("p.yaml"), "sections: [{use: link.txt}]").unwrap();
    assert!(
        Engine::default().load(inner.join("p.yaml")).unwrap_err().to_string().contains("outside")
    );
}

#[test]
fn check_warns_if_a_changing_value_precedes_fixed_text_in_a_section() {
    let rules = "Follow the house style. ".repeat(20);
    let codes = |template: String| {
        let prompt =
            prompt(&format!("inputs: {{now: datetime}}\nsections: [{{text: '{template}'}}]"));
        Engine::default()
            .check(&prompt, &Options::default())
            .iter()
            .map(|diagnostic| diagnostic.code)
            .collect::<Vec<_>>()
    };
    assert_eq!(codes(format!("It is {{{{ now }}}}. {rules}")), ["cache-order"]);
    assert_eq!(codes(format!("{rules} It is {{{{ now }}}}.")), [""; 0]);
}

#[test]
fn prompts_and_engines_can_be_shared_between_threads() {
    let engine = Engine::default();
    let prompt = prompt("sections: [{when: n > 0, text: '{{ n }}'}]");
    let compile = |n: i32| {
        text(&engine.compile(&prompt, &Inputs::new().set("n", n), &with_budget(99)).unwrap())
    };
    let texts = std::thread::scope(|scope| {
        [1, 2].map(|n| scope.spawn(move || compile(n))).map(|t| t.join().unwrap())
    });
    assert_eq!(texts, ["1", "2"]);
}

#[test]
fn check_counts_required_text_from_sections_arguments_and_branches() {
    let long = "word ".repeat(300);
    for sections in [
        format!("{{id: a, send: false, text: {long}}}, {{text: '{{{{ sections.a }}}}'}}"),
        format!("{{use: std/time, with: {{now: {long}}}}}"),
        format!("{{text: '{{% if x %}}{long}{{% else %}}{long}{{% endif %}}'}}"),
    ] {
        let diagnostics =
            Engine::default().check(&prompt(&format!("sections: [{sections}]")), &with_budget(90));
        assert_eq!(diagnostics[0].code, "budget-required", "{sections}");
    }
    let dated =
        prompt("inputs: {now: datetime}\nsafety: ['It is {{ now }}']\nsections: [{text: a}]");
    assert_eq!(Engine::default().check(&dated, &with_budget(90))[0].code, "cache-order");
}

#[test]
fn an_expression_is_rejected_only_above_the_operator_limit() {
    let parse = |terms| {
        let sum = vec!["n"; terms].join(" + ");
        Engine::default().parse(
            "p.yaml",
            &format!("sections: [{{when: {sum} > 0, text: '{{{{ {sum} > 0 }}}}'}}]"),
        )
    };
    assert_eq!(parse(20_000).unwrap_err().first().code, "template-syntax");
    assert_eq!(
        text(&compile(&parse(400).unwrap(), &Inputs::new().set("n", 1), &with_budget(90)).unwrap()),
        "true"
    );
}

#[test]
fn unparsed_json_keeps_every_digit_of_long_numbers() {
    let inputs = Inputs::new()
        .set_unparsed("o", r#"{"id": 94001112025558428742}"#)
        .set_unparsed("s", "[sic]");
    let compiled =
        compile(&prompt("sections: [{text: '{{ o.id }} {{ s }}'}]"), &inputs, &with_budget(90));
    assert_eq!(text(&compiled.unwrap()), "94001112025558428742 [sic]");
}

#[test]
fn a_builder_sends_rows_as_examples() {
    let examples = Section::from_input("rows").each_example("{{ row.q }}", "{{ row.a }}");
    let built = PromptBuilder::new("test")
        .input("rows", Input::from(InputType::Files).trusted())
        .section(examples)
        .build()
        .unwrap();
    let inputs = Inputs::new().files("rows", [Attachment::bytes("e.csv", &b"q,a\nHi,Hello\n"[..])]);
    let messages = compile(&built, &inputs, &with_budget(200)).unwrap().request.chat_messages();
    assert_eq!(messages, [cuecard::Message::user("Hi"), cuecard::Message::assistant("Hello")]);
}
