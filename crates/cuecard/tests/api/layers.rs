//! Checks that the dependencies between crates are those in docs/architecture.md.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::Value;

/// Each crate, and the workspace crates that it depends on.
const ALLOWED: [(&str, &str); 20] = [
    ("core", ""),
    ("tokens", "core"),
    ("intake", "core"),
    ("guard", "core"),
    ("wire", "core"),
    ("compiler", "core guard intake tokens wire"),
    ("providers", "core wire"),
    ("store", "core"),
    ("stats", ""),
    ("embed", ""),
    ("eval", "core stats"),
    ("runtime", "compiler core embed guard intake providers tokens wire"),
    ("registry", "compiler core eval guard runtime stats store"),
    ("evaluator", "compiler core eval guard providers registry runtime store"),
    ("api", "compiler core eval evaluator guard providers registry runtime stats"),
    (
        "cuecard",
        "api compiler core eval evaluator guard intake providers registry runtime stats store tokens",
    ),
    ("gateway", "api compiler core guard providers registry runtime tokens wire"),
    ("server", "api core cuecard gateway wire"),
    ("cli", "api core cuecard server"),
    ("python", "api cli cuecard"),
];

#[test]
fn crates_depend_only_on_those_below_them() {
    let output = Command::new(env!("CARGO"))
        .args(["metadata", "--format-version=1", "--no-deps", "--offline"])
        .output()
        .unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let short_name =
        |entry: &Value| entry["name"].as_str().unwrap().trim_start_matches("cuecard-").to_owned();
    let used = |package: &Value| {
        let workspace_dependencies = package["dependencies"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|entry| entry["path"].is_string() && entry["kind"] != "dev");
        Vec::from_iter(workspace_dependencies.map(short_name)).join(" ")
    };
    let is_product = |package: &&Value| {
        std::path::Path::new(package["manifest_path"].as_str().unwrap())
            .ancestors()
            .nth(2)
            .unwrap()
            .ends_with("crates")
    };
    let actual = metadata["packages"]
        .as_array()
        .unwrap()
        .iter()
        .filter(is_product)
        .map(|package| (short_name(package), used(package)));
    let sorted = |names: &str| {
        std::collections::BTreeSet::from_iter(names.split_whitespace().map(str::to_owned))
    };
    assert_eq!(
        BTreeMap::from_iter(actual.map(|(name, used)| (name, sorted(&used)))),
        BTreeMap::from_iter(ALLOWED.map(|(name, used)| (name.to_owned(), sorted(used))))
    );
}
