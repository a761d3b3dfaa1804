use cuecard::Result;
use cuecard::eval::{GateVerdict, Suite};
use cuecard::optimize::{OptimizeOptions, Optimized};
use cuecard::registry::PRODUCTION;

use super::{Lab, Project, asked, code, note, reply};

const PROMPT: &str = "\
# Sorts numbers.
suite: numbers.yaml
metadata: {version: 2.9, author: sorting-team}
inputs:
  input: text  # as typed
safety:
  - Never guess.
sections:
  - {role: system, text: 'Say something about the number.'}
  # Legal has approved this.
  - {role: system, frozen: true, text: 'You work for a bank in Beijing, and you are very polite.'}
  - {role: system, use: tone.txt}
  - text: '{{ input }}'
";

/// Its model says whether a number is odd or even once its request has those words, and the rewriter gives
/// `rewrite`.
fn lab<'a>(project: &'a Project, rewrite: &'static str) -> Lab<'a> {
    project.write("sort.yaml", PROMPT);
    project.write("tone.txt", "Be brief.");
    project.lab(move |request| match request.contains("You improve the instructions") {
        true => reply(rewrite),
        false if request.contains("odd") && request.contains("even") => reply(
            ["even", "odd"]
                [asked(request).rsplit(' ').next().unwrap().parse::<usize>().unwrap() % 2],
        ),
        false => reply("A number."),
    })
}

fn suite(lab: &Lab<'_>, before: &str) -> Suite {
    let rows =
        (100..220).map(|number| format!("{before}{number},{}\n", ["even", "odd"][number % 2]));
    lab.project
        .write("numbers.csv", &rows.fold("input,expected\n".to_owned(), |all, row| all + &row));
    lab.suite("numbers.yaml", "prompt: sort.yaml\ncases: numbers.csv").unwrap()
}

fn optimize(
    lab: &Lab<'_>,
    suite: &Suite,
    change: impl FnOnce(&mut OptimizeOptions),
) -> Result<Optimized> {
    let mut options =
        OptimizeOptions { rewriter: Some("mock/judge".into()), ..OptimizeOptions::default() };
    change(&mut options);
    lab.engine.optimize(suite, lab.project.folder.path().join("out/better.yaml"), &options)
}

fn written(found: &Optimized) -> String {
    std::fs::read_to_string(found.output.as_ref().unwrap()).unwrap()
}

#[test]
fn a_rewrite_is_gated_on_unseen_cases_written_as_the_next_version_and_promoted() {
    let project = Project::on_sqlite();
    let lab = lab(&project, "Say whether the number is odd or even.\nReply with one word.");
    lab.engine.publish(project.folder.path().join("sort.yaml"), &[PRODUCTION], &note()).unwrap();
    let found = optimize(&lab, &suite(&lab, ""), |options| {
        (options.plan.examples, options.problems) = (0, vec!["It chats.".into()]);
    })
    .unwrap();
    assert_eq!(
        (found.verdict, found.calls <= 600, found.candidates.len()),
        (Some(GateVerdict::Pass), true, 2)
    );

    let text = written(&found);
    assert!(
        text.contains("# Sorts numbers.")
            && text.ends_with(&PROMPT[PROMPT.find("  # Legal").unwrap()..]),
        "{text}"
    );
    assert!(
        found.diff.contains("\n+      Say whether the number is odd or even.\n")
            && !found.diff.contains("-  - Never"),
        "{}",
        found.diff
    );
    let metadata = lab.engine.load(found.output.as_ref().unwrap()).unwrap().metadata().clone();
    assert!(metadata.changelog[0].change.as_ref().unwrap().starts_with(
        "Rewritten. Better on 40 held-out tries of `numbers.yaml`: 0% before and 100% after"
    ));
    let published =
        lab.engine.publish(found.output.unwrap(), &[PRODUCTION], &note()).unwrap().remove(0);
    assert_eq!((&*published.name, &*published.version), ("sort", "2.10"));

    let (sent, run) = (lab.sent(), lab.engine.eval_run(&found.eval.unwrap().id).unwrap());
    let (searched, _) = sent.split_at(sent.len() - 2 * run.cases.len());
    let held_out = run.cases.iter().map(|case| {
        serde_json::from_str::<serde_json::Value>(&case.inputs.json()).unwrap()["input"]
            .as_str()
            .unwrap()
            .to_owned()
    });
    assert!(held_out.into_iter().all(|number| {
        searched.iter().all(|body| {
            !body.contains(&format!("\\n{number}\\n"))
                && !body.contains(&format!("\\\"{number}\\\""))
        })
    }));
    let meta = searched.iter().find(|body| body.contains("You improve")).unwrap();
    assert!(
        ["\"judge\"", "It chats.", "Never guess.", "It replied: A number.", "it is not `"]
            .iter()
            .all(|part| meta.contains(part)),
        "{meta}"
    );
    assert_eq!(run.summary.candidates, found.candidates);
}

#[test]
fn examples_are_added_to_the_short_form_and_to_a_bare_task() {
    for task in [None, Some("Sort {{ it }}.")] {
        let project = Project::on_sqlite();
        let lab = lab(&project, "Sure! Here it is");
        project.write("sort.yaml", "system_prompt: '{% if vip %}Dear {name}.{% endif %} Sort it.'\ninputs: {vip: {type: boolean, default: false}, name: {type: string, optional: true}}");
        let found = optimize(&lab, &suite(&lab, ""), |options| options.task = task.map(Into::into))
            .unwrap();
        assert_eq!(
            (found.verdict, found.candidates[found.chosen.unwrap()].draft.examples.len()),
            (Some(GateVerdict::Pass), 8)
        );
        let prompt = lab.engine.load(found.output.as_ref().unwrap()).unwrap();
        assert_eq!(prompt.identity().checksum.as_ref(), found.eval.unwrap().columns[1].checksum);
    }
}

#[test]
fn a_rejected_rewrite_and_cases_with_personal_data_leave_nothing_better() {
    let project = Project::on_sqlite();
    let lab = lab(&project, "Sure! Here it is: odd or even");
    let found = optimize(&lab, &suite(&lab, "ada@example.com "), |_| ()).unwrap();
    assert_eq!(
        (found.output, &*found.summary),
        (
            None,
            "Nothing better was found among 3 candidates: the prompt passes 0% of 40 validation cases."
        )
    );
    assert!(
        found.candidates[1..].iter().all(|one| one.score.is_none()
            && one.rejected.as_ref().unwrap().contains("talks to the reader"))
    );
    assert!(lab.sent().iter().all(|body| !(body.contains("You improve") && body.contains("ada@"))));
}

#[test]
fn one_rewrite_with_no_suite_is_labelled_untested_and_overwrites_nothing() {
    let project = Project::on_sqlite();
    let lab = lab(&project, "Describe the number in one sentence.");
    let once = || {
        optimize(&lab, &Suite::default(), |options| {
            options.eval.prompts = vec![lab.prompt("sort.yaml", PROMPT)];
        })
    };
    let found = once().unwrap();
    assert!(written(&found).contains("Rewritten. Untested") && !found.tested && found.calls == 1);
    assert_eq!((code(once()), lab.sent().len()), ("already-exists", 1));
}

#[test]
fn the_budget_is_never_passed() {
    for budget in [12, 40, 100] {
        let project = Project::on_sqlite();
        let lab = lab(&project, "Say whether it is odd or even.");
        let found =
            optimize(&lab, &suite(&lab, ""), |options| options.plan.budget = budget).unwrap();
        assert!(
            found.calls <= budget
                && lab.sent().len() <= found.calls
                && found.eval.is_none_or(|run| run.errors == 0)
        );
    }
}

#[test]
fn rows_with_the_same_inputs_are_one_case_to_the_search() {
    let project = Project::on_sqlite();
    let lab = lab(&project, "Say odd or even.");
    project.write("twice.csv", &format!("id,input,expected\n{}", "a,1,odd\nb,2,even\n".repeat(60)));
    let suite = lab.suite("twice.yaml", "prompt: sort.yaml\ncases: twice.csv").unwrap();
    let refusal = optimize(&lab, &suite, |_| ()).unwrap_err();
    assert!(refusal.first().message.contains("too few different cases"));
}

#[test]
fn a_verdict_that_left_out_a_case_of_safety_does_not_count_for_a_promotion() {
    let project = Project::on_sqlite();
    let lab = lab(&project, "Say whether the number is odd or even.");
    lab.engine.publish(project.folder.path().join("sort.yaml"), &[PRODUCTION], &note()).unwrap();
    let rows = (100..220).map(|number| {
        format!("{number},{},forbidden-keywords: guess\n", ["even", "odd"][number % 2])
    });
    project.write(
        "numbers.csv",
        &rows.fold("input,expected,__expected\n".to_owned(), |all, row| all + &row),
    );
    let suite = lab.suite("numbers.yaml", "prompt: sort.yaml\ncases: numbers.csv").unwrap();
    let found = optimize(&lab, &suite, |_| ()).unwrap();
    assert_eq!(found.verdict, Some(GateVerdict::Pass));
    assert_eq!(
        code(lab.engine.publish(found.output.unwrap(), &[PRODUCTION], &note())),
        "gate-required"
    );
}
