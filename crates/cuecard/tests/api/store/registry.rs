//! Publishing versions, moving labels, and the audit log.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use cuecard::registry::{AuditInfo, EventAction, PRODUCTION, VersionStatus};
use cuecard::{Inputs, Options};

use super::{Project, audit_info, error_code};
use crate::{text, with_budget};

fn statuses(project: &Project) -> Vec<VersionStatus> {
    project.engine.versions("p").unwrap().iter().rev().map(|version| version.status).collect()
}

#[test]
fn republishing_a_version_changes_nothing_or_is_rejected() {
    let project = &Project::new();
    let first = project.publish("metadata: {version: 2.10}\nsections: [{text: hello}]").unwrap();
    assert_eq!((&*first.version, first.created, first.checksum.len()), ("2.10", true, 16));
    let again = project
        .publish("# A comment.\nmetadata: {version: 2.10}\nsections: [{text: hello}]")
        .unwrap();
    assert_eq!((again.created, &again.checksum), (false, &first.checksum));
    assert_eq!(
        error_code(project.publish("metadata: {version: 2.10}\nsections: [{text: hello!}]")),
        "version-exists"
    );
    assert_eq!(project.engine.log(None).unwrap().len(), 1);
}

#[test]
fn an_unversioned_prompt_gets_the_next_number_unless_already_published() {
    let project = &Project::new();
    let version = |yaml: &str| project.publish(yaml).unwrap().version;
    assert_eq!(version("sections: [{text: a}]"), "1");
    assert_eq!(version("metadata: {version: 9.1-rc.1}\nsections: [{text: b}]"), "9.1-rc.1");
    assert_eq!(version("sections: [{text: c}]"), "10");
    assert_eq!(version("sections: [{text: a}]"), "1");
    let listed = &project.engine.prompts().unwrap()[0];
    assert_eq!((listed.versions, &*listed.newest), (3, "10"));
}

#[test]
fn fragments_and_steps_are_pinned() {
    let project = &Project::new();
    project.write("parts/tone.txt", "Be brief.");
    project.write("steps/topic.yaml", "sections: [{use: ask.txt}]");
    project.write("steps/ask.txt", "Which topic?");
    let yaml = "inputs: {topic: {type: text, prompt: steps/topic.yaml}}
sections: [{use: parts/tone.txt}, {text: '{{ topic }}'}]";
    let first = project.publish(yaml).unwrap();
    let inputs = Inputs::new().set("topic", "Tides");
    let engine = &project.engine;
    let from_file = engine
        .compile(
            &engine.load(project.dir.path().join("p.yaml")).unwrap(),
            &inputs,
            &with_budget(900),
        )
        .unwrap();
    project.write("parts/tone.txt", "Be wordy.");
    assert_ne!(project.publish(yaml).unwrap().checksum, first.checksum);

    let pinned = engine
        .compile(&project.other_engine("").resolve("p@1").unwrap(), &inputs, &with_budget(900))
        .unwrap();
    assert!(text(&pinned).contains("Be brief."));
    assert_eq!(
        (&pinned.request, pinned.manifest.prompt.version.as_deref()),
        (&from_file.request, Some("1"))
    );
    assert_eq!(engine.show("p@1").unwrap().files.files.len(), 4);
}

#[test]
fn a_directory_is_published_atomically() {
    let project = &Project::new();
    project.publish("metadata: {version: 1}\nsections: [{text: old}]").unwrap();
    project.write("a.yaml", "sections: [{use: group.yaml, with: {who: 'you'}}]");
    project.write("group.yaml", "sections: [{text: 'Hello, {{ who }}.'}]");
    let publish = || project.engine.publish(project.dir.path(), &[PRODUCTION], &audit_info());
    for (yaml, error) in [
        ("metadata: {version: 1}\nsections: [{text: new}]", "version-exists"),
        ("sections: [{text: '{{ unclosed'}]", "template-syntax"),
        ("name: a\nsections: [{text: new}]", "duplicate-name"),
        ("metadata: {version: v2}\nsections: [{text: new}]", "invalid-name"),
        (
            "model: openai/gpt-4o\nbudget: {window: 9, reserve: 5}\nsections: [{text: far too long}]",
            "budget-required",
        ),
    ] {
        project.write("p.yaml", yaml);
        assert_eq!(error_code(publish()), error);
        assert_eq!(project.engine.log(None).unwrap().len(), 1);
    }
    project.write("p.yaml", "sections: [{text: new}]");
    assert_eq!(
        publish().unwrap().into_iter().map(|published| published.name).collect::<Vec<_>>(),
        ["a", "p"]
    );
    assert_eq!([project.resolved_version("a"), project.resolved_version("p")], ["1", "2"]);
}

#[test]
fn promoting_2_and_then_1_serves_1_and_only_1_is_active() {
    let project = &Project::new();
    project.publish_versions(&["one", "two", "three"]);
    assert_eq!(error_code(project.engine.resolve("p")), "unknown-version");
    for version in ["p@2", "p@1"] {
        project.engine.promote(version, PRODUCTION, &audit_info()).unwrap();
    }
    assert_eq!(project.resolved_version("p"), "1");
    assert_eq!(
        statuses(project),
        [VersionStatus::Active, VersionStatus::Deprecated, VersionStatus::Draft]
    );
    assert_eq!(project.engine.serve("p@2", None).unwrap().warnings[0].code, "version-deprecated");
    assert_eq!(
        error_code(project.engine.promote("p@4", PRODUCTION, &audit_info())),
        "unknown-version"
    );
    assert_eq!(error_code(project.engine.promote("p@3", "2nd", &audit_info())), "invalid-name");
}

#[test]
fn each_rollback_goes_back_one_step_and_skips_archived_versions() {
    let project = &Project::new();
    let engine = &project.engine;
    project.publish_versions(&["one", "two", "three", "four", "five"]);
    let promote = |version: &str| engine.promote(version, PRODUCTION, &audit_info()).unwrap();
    for version in ["p@1", "p@2", "p@3", "p@4", "p@4"] {
        promote(version);
    }
    engine.archive("p@2", &audit_info()).unwrap();
    let roll_back =
        || engine.rollback("p", PRODUCTION, &audit_info()).map(|moved| moved.version.unwrap());
    assert_eq!(roll_back().unwrap(), "3");
    promote("p@5");
    assert_eq!(
        [roll_back().unwrap(), roll_back().unwrap(), project.resolved_version("p")],
        ["3", "1", "1"]
    );
    assert_eq!(error_code(roll_back()), "no-rollback");
    engine.unlabel("p", PRODUCTION, &audit_info()).unwrap();
    assert_eq!(roll_back().unwrap(), "1");
}

#[test]
fn a_fallback_list_serves_the_first_that_exists_and_is_not_archived() {
    let project = &Project::new();
    let engine = &project.engine;
    project.publish_versions(&["one", "two"]);
    engine.promote("p@1", PRODUCTION, &audit_info()).unwrap();
    assert_eq!(project.resolved_version("p@canary,production"), "1");
    engine.promote("p@2", "canary", &audit_info()).unwrap();
    assert_eq!(project.resolved_version("p@canary,production"), "2");

    assert_eq!(error_code(engine.archive("p@1", &audit_info())), "version-in-use");
    engine.archive("p@canary", &audit_info()).unwrap();
    assert_eq!(
        [project.resolved_version("p@canary,production"), project.resolved_version("p@2,1")],
        ["1", "1"]
    );
    assert_eq!(
        [
            error_code(engine.resolve("p@2")),
            error_code(engine.promote("p@2", PRODUCTION, &audit_info()))
        ],
        ["version-archived"; 2]
    );
    assert_eq!(engine.show("p@2").unwrap().version.status, VersionStatus::Archived);
    assert!(!project.publish("sections: [{text: two}]").unwrap().created);
    engine.deprecate("p@2", &audit_info()).unwrap();
    assert_eq!(project.resolved_version("p@2"), "2");
}

#[test]
fn the_log_says_who_changed_what_and_why() {
    let project = &Project::new();
    project.publish_versions(&["one", "two"]);
    project.engine.promote("p@1", PRODUCTION, &audit_info()).unwrap();
    let reason = "退款'; DROP TABLE cuecard_events; --\0";
    let audit = AuditInfo {
        author: Some("release-bot".into()),
        message: Some(reason.into()),
        override_reason: None,
    };
    project.engine.promote("p@2", PRODUCTION, &audit).unwrap();
    let log = project.engine.log(Some("p")).unwrap();
    assert_eq!(
        log.iter().map(|event| event.action).collect::<Vec<_>>(),
        [EventAction::Promote, EventAction::Promote, EventAction::Publish, EventAction::Publish]
    );
    let fields = [&log[0].label, &log[0].previous, &log[0].version, &log[0].message]
        .map(|field| field.as_deref().unwrap());
    assert_eq!((fields, &*log[0].author), ([PRODUCTION, "1", "2", reason], "release-bot"));
}

#[test]
fn another_process_caches_a_version_and_sees_a_moved_label_within_a_second() {
    let project = &Project::new();
    project.publish_versions(&["one", "two"]);
    project.engine.promote("p@1", PRODUCTION, &audit_info()).unwrap();
    let replica = project.other_engine("");
    let first = replica.resolve("p").unwrap();
    project.engine.promote("p@2", PRODUCTION, &audit_info()).unwrap();
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(replica.resolve("p").unwrap().identity().version.as_deref(), Some("2"));
    assert!(Arc::ptr_eq(&first, &replica.resolve("p@1").unwrap()));
    assert_eq!(replica.check_path("p@1", &Options::default()).unwrap()[0].diagnostics, []);
}

#[test]
fn a_version_records_its_git_commit_and_uncommitted_changes() {
    let project = Project::on_sqlite();
    let git = |arguments: &str| {
        let words = "-c user.name=tests -c user.email=tests@example.com -c commit.gpgsign=false"
            .split(' ')
            .chain(arguments.split(' '));
        String::from_utf8(
            Command::new("git").current_dir(&project.dir).args(words).output().unwrap().stdout,
        )
        .unwrap()
    };
    let yaml = "sections: [{use: part.txt}]";
    project.write("p.yaml", yaml);
    project.write("part.txt", "one");
    for command in ["init", "add .", "commit -m first"] {
        git(command);
    }
    project.publish(yaml).unwrap();
    assert_eq!(git("status --porcelain"), "", "the store is ignored");
    project.write("part.txt", "two");
    project.publish(yaml).unwrap();
    let [first, second] =
        ["p@1", "p@2"].map(|reference| project.engine.show(reference).unwrap().version.provenance);
    assert_eq!(first.commit.as_deref(), Some(git("rev-parse HEAD").trim()));
    assert_eq!((first.uncommitted, second.uncommitted), (false, true));
}

#[test]
fn only_operations_that_add_data_create_the_store() {
    let project = Project::on_sqlite();
    assert_eq!(project.engine.prompts().unwrap(), []);
    assert_eq!(
        [
            error_code(project.engine.resolve("p")),
            error_code(project.engine.promote("p@1", PRODUCTION, &audit_info()))
        ],
        ["no-store"; 2]
    );
    assert!(!project.dir.path().join(".cuecard").exists());
}

#[test]
fn lists_are_paged_and_prompts_are_found_by_their_names_descriptions_and_tags() {
    let project = &Project::new();
    let engine = &project.engine;
    for (name, metadata) in [
        ("a_1", "{}"),
        ("ab1", "{tags: [退款]}"),
        ("c", "{description: 100% Polite}"),
        ("c", "{description: 100% Polite, tags: [b]}"),
    ] {
        let yaml =
            format!("name: {name}\nmetadata: {metadata}\nsystem_prompt: v{}", metadata.len());
        engine.publish(project.write("p.yaml", &yaml), &["staging"], &audit_info()).unwrap();
    }
    let search = |words| {
        let all = collect_pages(|paging| engine.find_prompts(words, paging));
        all.into_iter()
            .map(|prompt| format!("{}@{}", prompt.name, prompt.labels["staging"]))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        ["", "A_", "退款", "0% pol", "author"].map(search),
        ["a_1@1 ab1@1 c@2", "a_1@1", "ab1@1", "c@2", ""]
    );
    assert_eq!(
        collect_pages(|paging| engine.versions_page("c", paging)),
        engine.versions("c").unwrap()
    );
    assert_eq!(collect_pages(|paging| engine.log_page(None, paging)), engine.log(None).unwrap());
}

/// Reads a whole list, one item per page.
fn collect_pages<T>(
    page: impl Fn(cuecard::store::Paging<'_>) -> cuecard::Result<cuecard::store::Page<T>>,
) -> Vec<T> {
    let mut items = Vec::new();
    let mut cursor = None;
    loop {
        let current = page(cuecard::store::Paging { after: cursor.as_deref(), limit: 1 }).unwrap();
        items.extend(current.items);
        cursor = current.next;
        if cursor.is_none() {
            return items;
        }
    }
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn a_store_path_is_taken_literally_and_an_unknown_url_key_is_rejected() {
    let project = Project::on_sqlite();
    let path = project.dir.path().join("My%20Project/a%20b.db");
    let engine = super::engine(&cuecard::store::StoreLocation::File(path.clone()), "");
    engine
        .publish(project.write("p.yaml", "system_prompt: Hi"), &[], &super::audit_info())
        .unwrap();
    engine.release_store().unwrap();
    assert!(path.metadata().unwrap().len() > 0);
    let project = Project::on_postgres();
    let cuecard::store::StoreLocation::Postgres(url) = &project.engine.settings().store else {
        panic!()
    };
    let plain =
        super::engine(&cuecard::store::StoreLocation::Postgres(format!("{url}&tls=true")), "");
    assert!(plain.prompts().unwrap_err().to_string().contains("has the key `tls`"));
}

#[test]
fn a_label_moves_only_from_the_expected_version() {
    let project = &Project::new();
    let engine = &project.engine;
    project.publish_versions(&["one", "two", "three"]);
    let promote = |reference, expected| {
        engine.promote_expecting(reference, PRODUCTION, Some(expected), &audit_info())
    };
    let rollback =
        |name, expected| engine.rollback_expecting(name, PRODUCTION, Some(expected), &audit_info());
    assert_eq!(error_code(promote("p@1", "1")), "unexpected-version");
    promote("p@1", "none").unwrap();
    assert_eq!(error_code(promote("p@2", "none")), "unexpected-version");
    promote("p@2", "1").unwrap();
    promote("p@3", "2").unwrap();

    rollback("p", "3").unwrap();
    let events = engine.log(None).unwrap();
    assert_eq!(error_code(rollback("p", "3")), "unexpected-version");
    assert_eq!(error_code(rollback("p", "")), "invalid-name");
    assert_eq!(error_code(rollback("q", "3")), "unknown-prompt");
    assert_eq!(project.resolved_version("p"), "2");
    assert_eq!(engine.log(None).unwrap(), events);
}
