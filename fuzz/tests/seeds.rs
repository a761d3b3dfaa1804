//! Keeps the targets working between runs of the fuzzer.

#[test]
fn each_target_has_seeds_and_keeps_its_promise_on_them() {
    for target in cuecard_fuzz::TARGETS {
        let seeds = (target.seeds)();
        assert!(seeds.len() >= 4, "{}", target.name);
        seeds.iter().for_each(|seed| (target.run)(seed));
    }
}
