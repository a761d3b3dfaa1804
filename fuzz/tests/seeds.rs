//! Runs each fuzz target on its seeds, so that the targets keep working between runs of the fuzzer.

#[test]
fn each_target_has_seeds_and_passes_on_them() {
    for target in cuecard_fuzz::TARGETS {
        let seeds = (target.seeds)();
        assert!(seeds.len() >= 4, "{}", target.name);
        for seed in &seeds {
            (target.run)(seed);
        }
    }
}
