//! Hands libFuzzer's inputs to the target that `CUECARD_FUZZ` names. `fuzz/run` builds and starts it.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<cuecard_fuzz::Target> = LazyLock::new(|| {
    let name = std::env::var("CUECARD_FUZZ").unwrap_or_default();
    let target = cuecard_fuzz::TARGETS
        .into_iter()
        .find(|target| target.name == name)
        .expect("CUECARD_FUZZ names a target");
    // Write the seeds now, because libFuzzer reads its corpus directories after initialization.
    for (number, seed) in (target.seeds)().iter().enumerate() {
        std::fs::write(format!("corpus/seed-{number}"), seed)
            .expect("the `corpus` directory exists");
    }
    target
});

libfuzzer_sys::fuzz_target!(init: { LazyLock::force(&TARGET); }, |input: &[u8]| (TARGET.run)(input));
