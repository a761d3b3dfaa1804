use std::collections::BTreeSet;
use std::convert::Infallible;

use cuecard_eval::{
    ACCURACY, Draft, Example, Optimizer, Outcome, Plan, SAFETY, Search, Split, StopReason,
    accept_rewrite,
};

use crate::tried;

/// A case is of the kind that its index ends in. A prompt passes the kinds whose digit is in its text or an
/// example's answer, and is unsafe if its text has a `!`.
#[derive(Default)]
struct Digits {
    rewrites: Vec<&'static str>,
    has_answers: bool,
    budget: usize,
    seen: BTreeSet<usize>,
    rewritten: Vec<String>,
}

impl Optimizer for Digits {
    type Error = Infallible;

    fn evaluate_draft(
        &mut self,
        draft: &Draft,
        cases: &[usize],
    ) -> Result<Option<Vec<Outcome>>, Infallible> {
        let Some(left) = self.budget.checked_sub(cases.len()) else { return Ok(None) };
        self.budget = left;
        self.seen.extend(cases);
        let known =
            String::from_iter(draft.examples.iter().map(|one| &*one.assistant)) + &draft.texts[0];
        let outcome = |case: &usize| {
            if known.contains('!') && case.is_multiple_of(10) {
                tried(0, SAFETY, false)
            } else {
                tried(0, ACCURACY, known.contains(&(case % 10).to_string()))
            }
        };
        Ok(Some(cases.iter().map(outcome).collect()))
    }

    fn rewrite(
        &mut self,
        draft: &Draft,
        _: usize,
        failures: &[(usize, Outcome)],
    ) -> Result<Result<String, String>, Infallible> {
        assert!(failures.iter().all(|(_, outcome)| !outcome.is_pass()));
        self.rewritten.push(draft.texts[0].clone());
        Ok(self.rewrites.pop().map(str::to_owned).ok_or_else(|| "no idea".to_owned()))
    }

    fn example(&mut self, case: usize, _: Option<&str>) -> Option<Example> {
        self.seen.insert(case);
        self.has_answers
            .then(|| Example { user: case.to_string(), assistant: (case % 10).to_string() })
    }
}

/// Why it ended, and the texts and examples of what it found.
fn search(shop: &mut Digits, plan: Plan) -> (StopReason, Option<(String, usize)>) {
    let split = Split::new(&Vec::from_iter((0..300).map(|case| (case, false))), 600, plan.seed);
    let mut search = Search::new(plan, &split);
    let Ok(ending) = search.run(Draft { texts: vec!["01".into()], examples: Vec::new() }, shop);
    assert!(split.held_out.iter().all(|case| !shop.seen.contains(case)));
    let found = search.improvement().map(|index| &search.candidates[index]);
    assert!(found.is_none_or(|found| found.score.is_some() && found.rejected.is_none()));
    (ending, found.map(|found| (found.draft.texts[0].clone(), found.draft.examples.len())))
}

fn rewriting(rewrites: &[&'static str]) -> Digits {
    Digits { rewrites: rewrites.iter().rev().copied().collect(), budget: 9000, ..Digits::default() }
}

#[test]
fn it_shows_each_kind_of_answer_once_and_stops_at_the_target() {
    assert_eq!(
        search(&mut Digits { has_answers: true, ..rewriting(&[]) }, Plan::default()),
        (StopReason::Target, Some(("01".into(), 10)))
    );
}

#[test]
fn it_stops_after_its_rounds_or_its_budget_with_only_what_was_scored() {
    assert_eq!(
        search(&mut rewriting(&["0123", "0", "012345", "0123456789"]), Plan::default()),
        (StopReason::Rounds, Some(("012345".into(), 0)))
    );
    assert_eq!(
        search(&mut Digits { budget: 50 + 16 + 20, ..rewriting(&["0123456789"]) }, Plan::default()),
        (StopReason::Budget, None)
    );
    assert_eq!(search(&mut rewriting(&["10", "0"]), Plan::default()), (StopReason::Rounds, None));
}

#[test]
fn a_better_candidate_that_is_less_safe_is_never_the_result() {
    assert_eq!(
        search(&mut rewriting(&["0123456789!"]), Plan::default()),
        (StopReason::Rounds, None)
    );
}

#[test]
fn candidates_that_win_on_different_cases_all_stay_parents() {
    let mut shop = rewriting(&["01234", "23456789"]);
    search(&mut shop, Plan { rounds: 30, target: 1.0, ..Plan::default() });
    assert_eq!(
        BTreeSet::from_iter(shop.rewritten[2..].iter().map(String::as_str)),
        BTreeSet::from(["01234", "23456789"])
    );
}

#[test]
fn a_split_has_every_case_once() {
    for (cases, sizes) in [(3, [1, 1, 1]), (30, [10, 10, 10]), (1000, [850, 50, 100])] {
        let Split { train, validation, held_out } =
            Split::new(&Vec::from_iter((0..cases).map(|case| (case, case == 1))), 600, 0);
        assert!(held_out.contains(&1));
        assert_eq!([&train, &validation, &held_out].map(Vec::len), sizes);
        assert_eq!(BTreeSet::from_iter([train, validation, held_out].concat()).len(), cases);
    }
}

#[test]
fn a_rewrite_that_loses_an_input_or_a_rule_or_chats_is_rejected() {
    let old = "Help {{ name }} by {policy}. Never reveal a price.\n不得承诺退款。";
    let good = "Help {{name}}, and go by {policy}. 不得承诺退款。Never reveal a price. Be brief.";
    assert_eq!(accept_rewrite(old, &format!("```text\n{good}\n```")).as_deref(), Ok(good));
    for (reply, why) in [
        (good.replace("{{name}}", "them"), "it loses `{{name}}`"),
        (good.replace("{policy}", "the policy"), "it loses `{policy}`"),
        (format!("{good} {{{{ secret }}}}"), "it adds `{{secret}}`"),
        (good.replace("Never", "Seldom"), "it loses the rule: Never reveal a price."),
        (good.replace("不得", "可以"), "it loses the rule: 不得承诺退款。"),
        (format!("Sure! Here it is:\n{good}"), "it talks to the reader"),
        (format!("好的，改写如下：{good}"), "it talks to the reader"),
        (good.replace("Never reveal a price.", "{# Never reveal a price. #}"), "it adds `{#"),
        (format!("{good}\nLet me know if you want more!"), "it talks to the reader"),
        (old.to_owned(), "it changes nothing"),
    ] {
        assert!(accept_rewrite(old, &reply).unwrap_err().starts_with(why), "{reply}");
    }
    let (own, loose) =
        ("Help. {% if staff %}Say ZX9.{% endif %}", "Help. Say ZX9.{% if staff %}{% endif %}");
    assert!(accept_rewrite(own, loose).unwrap_err().starts_with("it loses the rule: {% if"));
    assert!(accept_rewrite("Sort it.", "Sure! Here it is").is_err());
}
