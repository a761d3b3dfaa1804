//! Checks that the generated error reference is current, and that checksums never change.

use std::fmt::Write as _;
use std::path::Path;

use cuecard::{Class, Code, Engine};

const INTRODUCTION: &str = "\
# Error and warning codes

<!-- Generated from crates/core/src/code/list.rs. Run the tests with CUECARD_BLESS=1 to update it. -->

Every error and warning has a stable code, which programs can match on. The wording of messages may change.
For each error, the tables give the command line's exit code, the server's HTTP status and the Python exception.
";

fn error_reference() -> String {
    let mut page = INTRODUCTION.to_owned();
    for codes in Code::ALL.chunk_by(|a, b| a.topic() == b.topic()) {
        write!(
            page,
            "\n## {}\n\n| Code | Reported as | Meaning |\n|---|---|---|\n",
            codes[0].topic()
        )
        .unwrap();
        for code in codes {
            let reported_as = match code.class() {
                Class::Warning => "Warning".to_owned(),
                class => format!(
                    "{}, {}, `{}`",
                    class.exit_code(),
                    class.http_status(),
                    class.python_exception()
                ),
            };
            writeln!(page, "| `{code}` | {reported_as} | {} |", code.description()).unwrap();
        }
    }
    page
}

#[test]
fn the_error_reference_lists_every_code() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/errors.md");
    if std::env::var_os("CUECARD_BLESS").is_some() {
        std::fs::write(&path, error_reference()).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), error_reference());
}

/// Stored versions are verified against their checksums, so the way a checksum is computed must never change.
#[test]
fn a_prompt_with_every_kind_of_key_keeps_its_checksum() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/checksum/prompt.yaml");
    assert_eq!(&*Engine::default().load(path).unwrap().identity().checksum, "3cbb9189e7bbdb24");
}
