use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use cuecard::registry::{AuditInfo, EventAction, PRODUCTION, VersionStatus};
use cuecard::{Inputs, Options};

use super::{Project, code, note};
use crate::{text, with_budget};

fn statuses(project: &Project) -> Vec<VersionStatus> {
    project.engine.versions("p").unwrap().iter().rev().map(|one| one.status).collect()
}

#[test]
fn a_version_published_again_changes_nothing_or_is_refused() {
    let project = &Project::new();
    let first = project.publish("metadata: {version: 2.10}\nsections: [{text: hello}]").unwrap();
    assert_eq!((&*first.version, first.created, first.checksum.len()), ("2.10", true, 16));
    let again = project
        .publish("# A comment.\nmetadata: {version: 2.10}\nsections: [{text: hello}]")
        .unwrap();
    assert_eq!((again.created, &again.checksum), (false, &first.checksum));
    assert_eq!(
        code(project.publish("metadata: {version: 2.10}\nsections: [{text: hello!}]")),
        "version-exists"
    );
    assert_eq!(project.engine.log(None).unwrap().len(), 1);
}

#[test]
fn without_a_version_it_takes_the_next_number_unless_it_is_there() {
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
    let (inputs, engine) = (Inputs::new().set("topic", "Tides"), &project.engine);
    let from_file = engine
        .compile(
            &engine.load(project.folder.path().join("p.yaml")).unwrap(),
            &inputs,
            &with_budget(900),
        )
        .unwrap();
    project.write("parts/tone.txt", "Be wordy.");
    assert_ne!(project.publish(yaml).unwrap().checksum, first.checksum);

    let pinned = engine
        .compile(&project.other("").resolve("p@1").unwrap(), &inputs, &with_budget(900))
        .unwrap();
    assert!(text(&pinned).contains("Be brief."));
    assert_eq!(
        (&pinned.request, pinned.manifest.prompt.version.as_deref()),
        (&from_file.request, Some("1"))
    );
    assert_eq!(engine.show("p@1").unwrap().files.files.len(), 4);
}

#[test]
fn a_folder_is_published_whole_or_not_at_all() {
    let project = &Project::new();
    project.publish("metadata: {version: 1}\nsections: [{text: old}]").unwrap();
    project.write("a.yaml", "sections: [{use: group.yaml, with: {who: 'you'}}]");
    project.write("group.yaml", "sections: [{text: 'Hello, {{ who }}.'}]");
    let publish = || project.engine.publish(project.folder.path(), &[PRODUCTION], &note());
    for (yaml, refusal) in [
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
        assert_eq!(code(publish()), refusal);
        assert_eq!(project.engine.log(None).unwrap().len(), 1);
    }
    project.write("p.yaml", "sections: [{text: new}]");
    assert_eq!(Vec::from_iter(publish().unwrap().into_iter().map(|one| one.name)), ["a", "p"]);
    assert_eq!([project.served("a"), project.served("p")], ["1", "2"]);
}

#[test]
fn promoting_2_and_then_1_serves_1_and_only_1_is_active() {
    let project = &Project::new();
    project.versions(&["one", "two", "three"]);
    assert_eq!(code(project.engine.resolve("p")), "unknown-version");
    for version in ["p@2", "p@1"] {
        project.engine.promote(version, PRODUCTION, &note()).unwrap();
    }
    assert_eq!(project.served("p"), "1");
    assert_eq!(
        statuses(project),
        [VersionStatus::Active, VersionStatus::Deprecated, VersionStatus::Draft]
    );
    assert_eq!(project.engine.serve("p@2", None).unwrap().warnings[0].code, "version-deprecated");
    assert_eq!(code(project.engine.promote("p@4", PRODUCTION, &note())), "unknown-version");
    assert_eq!(code(project.engine.promote("p@3", "2nd", &note())), "invalid-name");
}

#[test]
fn each_rollback_goes_one_step_further_back_past_what_is_archived() {
    let project = &Project::new();
    let engine = &project.engine;
    project.versions(&["one", "two", "three", "four", "five"]);
    let promote = |version: &str| engine.promote(version, PRODUCTION, &note()).unwrap();
    ["p@1", "p@2", "p@3", "p@4", "p@4"].into_iter().for_each(|version| drop(promote(version)));
    engine.archive("p@2", &note()).unwrap();
    let back = || engine.rollback("p", PRODUCTION, &note()).map(|moved| moved.version.unwrap());
    assert_eq!(back().unwrap(), "3");
    promote("p@5");
    assert_eq!([back().unwrap(), back().unwrap(), project.served("p")], ["3", "1", "1"]);
    assert_eq!(code(back()), "no-rollback");
    engine.unlabel("p", PRODUCTION, &note()).unwrap();
    assert_eq!(back().unwrap(), "1");
}

#[test]
fn a_fallback_list_serves_the_first_that_exists_and_is_not_archived() {
    let project = &Project::new();
    let engine = &project.engine;
    project.versions(&["one", "two"]);
    engine.promote("p@1", PRODUCTION, &note()).unwrap();
    assert_eq!(project.served("p@canary,production"), "1");
    engine.promote("p@2", "canary", &note()).unwrap();
    assert_eq!(project.served("p@canary,production"), "2");

    assert_eq!(code(engine.archive("p@1", &note())), "version-in-use");
    engine.archive("p@canary", &note()).unwrap();
    assert_eq!([project.served("p@canary,production"), project.served("p@2,1")], ["1", "1"]);
    assert_eq!(
        [code(engine.resolve("p@2")), code(engine.promote("p@2", PRODUCTION, &note()))],
        ["version-archived"; 2]
    );
    assert_eq!(engine.show("p@2").unwrap().version.status, VersionStatus::Archived);
    assert!(!project.publish("sections: [{text: two}]").unwrap().created);
    engine.deprecate("p@2", &note()).unwrap();
    assert_eq!(project.served("p@2"), "2");
}

#[test]
fn the_log_says_who_changed_what_and_why() {
    let project = &Project::new();
    project.versions(&["one", "two"]);
    project.engine.promote("p@1", PRODUCTION, &note()).unwrap();
    let why = "退款'; DROP TABLE cuecard_events; --\0";
    let signed = AuditInfo {
        author: Some("release-bot".into()),
        message: Some(why.into()),
        override_reason: None,
    };
    project.engine.promote("p@2", PRODUCTION, &signed).unwrap();
    let log = project.engine.log(Some("p")).unwrap();
    assert_eq!(
        Vec::from_iter(log.iter().map(|event| event.action)),
        [EventAction::Promote, EventAction::Promote, EventAction::Publish, EventAction::Publish]
    );
    let said = [&log[0].label, &log[0].previous, &log[0].version, &log[0].message]
        .map(|one| one.as_deref().unwrap());
    assert_eq!((said, &*log[0].author), ([PRODUCTION, "1", "2", why], "release-bot"));
}

#[test]
fn another_process_keeps_a_version_and_sees_a_moved_label_within_a_second() {
    let project = &Project::new();
    project.versions(&["one", "two"]);
    project.engine.promote("p@1", PRODUCTION, &note()).unwrap();
    let replica = project.other("");
    let first = replica.resolve("p").unwrap();
    project.engine.promote("p@2", PRODUCTION, &note()).unwrap();
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(replica.resolve("p").unwrap().identity().version.as_deref(), Some("2"));
    assert!(Arc::ptr_eq(&first, &replica.resolve("p@1").unwrap()));
    assert_eq!(replica.check_path("p@1", &Options::default()).unwrap()[0].diagnostics, []);
}

#[test]
fn a_version_knows_its_commit_and_whether_it_differs_from_that() {
    let project = Project::on_sqlite();
    let git = |arguments: &str| {
        let words = "-c user.name=tests -c user.email=tests@example.com -c commit.gpgsign=false"
            .split(' ')
            .chain(arguments.split(' '));
        String::from_utf8(
            Command::new("git").current_dir(&project.folder).args(words).output().unwrap().stdout,
        )
        .unwrap()
    };
    let yaml = "sections: [{use: part.txt}]";
    project.write("p.yaml", yaml);
    project.write("part.txt", "one");
    ["init", "add .", "commit -m first"].into_iter().for_each(|command| drop(git(command)));
    project.publish(yaml).unwrap();
    assert_eq!(git("status --porcelain"), "", "the store is ignored");
    project.write("part.txt", "two");
    project.publish(yaml).unwrap();
    let [first, second] =
        ["p@1", "p@2"].map(|one| project.engine.show(one).unwrap().version.provenance);
    assert_eq!(first.commit.as_deref(), Some(git("rev-parse HEAD").trim()));
    assert_eq!((first.uncommitted, second.uncommitted), (false, true));
}

#[test]
fn only_what_adds_to_a_store_makes_one() {
    let project = Project::on_sqlite();
    assert_eq!(project.engine.prompts().unwrap(), []);
    assert_eq!(
        [
            code(project.engine.resolve("p")),
            code(project.engine.promote("p@1", PRODUCTION, &note()))
        ],
        ["no-store"; 2]
    );
    assert!(!project.folder.path().join(".cuecard").exists());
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
        engine.publish(project.write("p.yaml", &yaml), &["staging"], &note()).unwrap();
    }
    let found = |words| {
        let all = pages(|paging| engine.find_prompts(words, paging));
        Vec::from_iter(all.into_iter().map(|one| format!("{}@{}", one.name, one.labels["staging"])))
            .join(" ")
    };
    assert_eq!(
        ["", "A_", "退款", "0% pol", "author"].map(found),
        ["a_1@1 ab1@1 c@2", "a_1@1", "ab1@1", "c@2", ""]
    );
    assert_eq!(pages(|paging| engine.versions_page("c", paging)), engine.versions("c").unwrap());
    assert_eq!(pages(|paging| engine.log_page(None, paging)), engine.log(None).unwrap());
}

/// All of a list, one item a page.
fn pages<T>(
    page: impl Fn(cuecard::store::Paging<'_>) -> cuecard::Result<cuecard::store::Page<T>>,
) -> Vec<T> {
    let after = |after: Option<&str>| page(cuecard::store::Paging { after, limit: 1 }).unwrap();
    let all = Vec::from_iter(std::iter::successors(Some(after(None)), |last| {
        Some(after(Some(last.next.as_ref()?)))
    }));
    all.into_iter().flat_map(|page| page.items).collect()
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn a_store_is_the_one_that_is_named_and_no_key_of_its_url_is_passed_over() {
    let project = Project::on_sqlite();
    let path = project.folder.path().join("My%20Project/a%20b.db");
    let engine = super::engine(&cuecard::store::StoreLocation::File(path.clone()), "");
    engine.publish(project.write("p.yaml", "system_prompt: Hi"), &[], &super::note()).unwrap();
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
    project.versions(&["one", "two", "three"]);
    let promote = |reference, expected| {
        engine.promote_expecting(reference, PRODUCTION, Some(expected), &note())
    };
    let rollback =
        |name, expected| engine.rollback_expecting(name, PRODUCTION, Some(expected), &note());
    assert_eq!(code(promote("p@1", "1")), "unexpected-version");
    promote("p@1", "none").unwrap();
    assert_eq!(code(promote("p@2", "none")), "unexpected-version");
    promote("p@2", "1").unwrap();
    promote("p@3", "2").unwrap();

    rollback("p", "3").unwrap();
    let events = engine.log(None).unwrap();
    assert_eq!(code(rollback("p", "3")), "unexpected-version");
    assert_eq!(code(rollback("p", "")), "invalid-name");
    assert_eq!(code(rollback("q", "3")), "unknown-prompt");
    assert_eq!(project.served("p"), "2");
    assert_eq!(engine.log(None).unwrap(), events);
}
