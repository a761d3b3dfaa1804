//! Names that a URL's path cannot hold.

use cuecard::experiment::Experiment;
use cuecard::keys::KeyRole;

use super::{Project, audit_info, error_code};

#[test]
fn nothing_new_can_be_named_with_dots_alone() {
    let project = Project::on_sqlite();
    project.publish_versions(&["one", "two"]);
    for name in [".", "..", "..."] {
        let prompt = format!("name: '{name}'\nsections: [{{text: Hello}}]");
        assert_eq!(error_code(project.publish(&prompt)), "invalid-name");
        assert_eq!(
            error_code(project.engine.create_key(name, KeyRole::Client, &[], Default::default())),
            "invalid-name"
        );
        for (id, arm) in [(name, "a"), ("t1", name)] {
            let plan = Experiment::new(id, [(arm, "p@1"), ("b", "p@2")]);
            assert_eq!(
                error_code(project.engine.start_experiment(plan, &audit_info())),
                "invalid-name"
            );
        }
    }
    project.publish("name: a..b\nsections: [{text: Hello}]").unwrap();
}

#[test]
fn existing_records_named_with_dots_can_still_be_used() {
    let source = Project::on_sqlite();
    for text in ["one", "two"] {
        source.publish(&format!("name: RENAMED\nsections: [{{text: {text}}}]")).unwrap();
    }
    let plan = Experiment::new("RENAMED", [("a", "RENAMED@1"), ("b", "RENAMED@2")]);
    source.engine.start_experiment(plan, &audit_info()).unwrap();
    let mut export = Vec::new();
    source.engine.export(&mut export).unwrap();
    let export = String::from_utf8(export).unwrap().replace("RENAMED", "..");

    let project = &Project::new();
    let engine = &project.engine;
    engine.import(&mut export.as_bytes()).unwrap();
    assert_eq!(engine.versions("..").unwrap().len(), 2);
    assert_eq!(engine.show("..@1").unwrap().version.name, "..");
    engine.assign("..", "u1").unwrap();
    engine.stop_experiment("..", false, &audit_info()).unwrap();
    assert!(engine.report("..").unwrap().stopped_at.is_some());
}
