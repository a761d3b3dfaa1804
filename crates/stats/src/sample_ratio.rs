//! Detects a sample ratio mismatch: counts that are not in the intended proportions. The test stays
//! valid however often it is run. It uses the Bayes factor of a Dirichlet mixture against the
//! intended proportions (Lindon and Malek, "Anytime-valid inference for multinomial count data").

use statrs::function::gamma::ln_gamma;

/// The Bayes factor that signals a mismatch. A correct split ever reaches it in at most one of this
/// many experiments.
const BAYES_FACTOR_THRESHOLD: f64 = 1000.0;

/// The concentration of the Dirichlet prior, in units. It suits typical mismatches, which are a few
/// percentage points.
const CONCENTRATION: f64 = 100.0;

/// Whether the counts are consistent with the weights. Each item of `arms` is a count and its
/// weight.
pub(crate) fn is_in_proportion(arms: impl Iterator<Item = (u64, f64)> + Clone) -> bool {
    let arms =
        arms.filter(|&(_, weight)| weight > 0.0).map(|(count, weight)| (count as f64, weight));
    let mut total_count = 0.0;
    let mut total_weight = 0.0;
    for (count, weight) in arms.clone() {
        total_count += count;
        total_weight += weight;
    }
    let log_evidence = |(count, weight): (f64, f64)| {
        let share = weight / total_weight;
        ln_gamma(CONCENTRATION * share + count)
            - ln_gamma(CONCENTRATION * share)
            - count * share.ln()
    };
    let log_bayes_factor = ln_gamma(CONCENTRATION) - ln_gamma(CONCENTRATION + total_count)
        + arms.map(log_evidence).sum::<f64>();
    log_bayes_factor < BAYES_FACTOR_THRESHOLD.ln()
}
