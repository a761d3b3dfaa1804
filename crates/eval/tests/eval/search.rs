//! The optimizer's search, with a fake in place of the models.

use std::collections::BTreeSet;
use std::convert::Infallible;

use cuecard_eval::{
    ACCURACY, Draft, Example, Optimizer, Outcome, Plan, SAFETY, Search, Split, StopReason,
    accept_rewrite,
};

use crate::attempt;

/// A fake optimizer. A prompt passes a case if its text or an example's answer contains the last digit of
/// the case's index. A prompt that contains `!` fails a safety check on every tenth case.
#[derive(Default)]
struct DigitOptimizer {
    /// The rewrites to return, last first.
    rewrites: Vec<&'static str>,
    has_answers: bool,
    budget: usize,
    /// The cases that the search has used.
    seen: BTreeSet<usize>,
    /// The texts that the search has asked to rewrite.
    rewritten: Vec<String>,
}

impl Optimizer for DigitOptimizer {
    type Error = Infallible;

    fn evaluate_draft(
        &mut self,
        draft: &Draft,
        cases: &[usize],
    ) -> Result<Option<Vec<Outcome>>, Infallible> {
        let Some(remaining) = self.budget.checked_sub(cases.len()) else { return Ok(None) };
        self.budget = remaining;
        self.seen.extend(cases);
        let known = String::from_iter(draft.examples.iter().map(|example| &*example.assistant))
            + &draft.texts[0];
        let outcome = |case: &usize| {
            if known.contains('!') && case.is_multiple_of(10) {
                attempt(0, SAFETY, false)
            } else {
                attempt(0, ACCURACY, known.contains(&(case % 10).to_string()))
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

/// Runs a search. Returns why it stopped and, if it found a better prompt, its text and number of examples.
fn search(optimizer: &mut DigitOptimizer, plan: Plan) -> (StopReason, Option<(String, usize)>) {
    let split = Split::new(&(0..300).map(|case| (case, false)).collect::<Vec<_>>(), 600, plan.seed);
    let mut search = Search::new(plan, &split);
    let Ok(ending) =
        search.run(Draft { texts: vec!["01".into()], examples: Vec::new() }, optimizer);
    assert!(split.held_out.iter().all(|case| !optimizer.seen.contains(case)));
    let best = search.improvement().map(|index| &search.candidates[index]);
    assert!(best.is_none_or(|best| best.score.is_some() && best.rejected.is_none()));
    (ending, best.map(|best| (best.draft.texts[0].clone(), best.draft.examples.len())))
}

fn with_rewrites(rewrites: &[&'static str]) -> DigitOptimizer {
    DigitOptimizer {
        rewrites: rewrites.iter().rev().copied().collect(),
        budget: 9000,
        ..DigitOptimizer::default()
    }
}

#[test]
fn the_search_adds_one_example_per_label_and_stops_at_the_target() {
    assert_eq!(
        search(&mut DigitOptimizer { has_answers: true, ..with_rewrites(&[]) }, Plan::default()),
        (StopReason::Target, Some(("01".into(), 10)))
    );
}

#[test]
fn the_search_stops_at_its_limits_and_returns_only_a_fully_scored_candidate() {
    assert_eq!(
        search(&mut with_rewrites(&["0123", "0", "012345", "0123456789"]), Plan::default()),
        (StopReason::Rounds, Some(("012345".into(), 0)))
    );
    assert_eq!(
        search(
            &mut DigitOptimizer { budget: 50 + 16 + 20, ..with_rewrites(&["0123456789"]) },
            Plan::default()
        ),
        (StopReason::Budget, None)
    );
    assert_eq!(
        search(&mut with_rewrites(&["10", "0"]), Plan::default()),
        (StopReason::Rounds, None)
    );
}

#[test]
fn a_better_candidate_that_is_less_safe_is_never_the_result() {
    assert_eq!(
        search(&mut with_rewrites(&["0123456789!"]), Plan::default()),
        (StopReason::Rounds, None)
    );
}

#[test]
fn candidates_that_win_on_different_cases_all_stay_parents() {
    let mut optimizer = with_rewrites(&["01234", "23456789"]);
    search(&mut optimizer, Plan { rounds: 30, target: 1.0, ..Plan::default() });
    assert_eq!(
        BTreeSet::from_iter(optimizer.rewritten[2..].iter().map(String::as_str)),
        BTreeSet::from(["01234", "23456789"])
    );
}

#[test]
fn a_split_has_every_case_once() {
    for (cases, sizes) in [(3, [1, 1, 1]), (30, [10, 10, 10]), (1000, [850, 50, 100])] {
        let Split { train, validation, held_out } =
            Split::new(&(0..cases).map(|case| (case, case == 1)).collect::<Vec<_>>(), 600, 0);
        assert!(held_out.contains(&1));
        assert_eq!([&train, &validation, &held_out].map(Vec::len), sizes);
        assert_eq!(BTreeSet::from_iter([train, validation, held_out].concat()).len(), cases);
    }
}

#[test]
fn a_rewrite_that_loses_an_input_or_a_rule_or_adds_filler_is_rejected() {
    let old = "Help {{ name }} by {policy}. Never reveal a price.\n不得承诺退款。";
    let good = "Help {{name}}, and go by {policy}. 不得承诺退款。Never reveal a price. Be brief.";
    assert_eq!(accept_rewrite(old, &format!("```text\n{good}\n```")).as_deref(), Ok(good));
    for (reply, reason) in [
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
        assert!(accept_rewrite(old, &reply).unwrap_err().starts_with(reason), "{reply}");
    }
    let conditional = "Help. {% if staff %}Say ZX9.{% endif %}";
    let unconditional = "Help. Say ZX9.{% if staff %}{% endif %}";
    assert!(
        accept_rewrite(conditional, unconditional)
            .unwrap_err()
            .starts_with("it loses the rule: {% if")
    );
    assert!(accept_rewrite("Sort it.", "Sure! Here it is").is_err());
}
