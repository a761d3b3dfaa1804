//! Whether counts are in the proportions that were meant, by a test that may be looked at as often as the
//! report is: the Bayes factor of a Dirichlet mixture against the design (Lindon and Malek, "Anytime-valid
//! inference for multinomial count data").

use statrs::function::gamma::ln_gamma;

/// A sound split passes this factor, at any look, once in as many experiments.
const ALARM: f64 = 1000.0;

/// The weight of the mixture in units. Faults in a split are mostly of some points.
const CONCENTRATION: f64 = 100.0;

/// Whether each count of `arms`, which stands beside its weight, is as near its share as chance explains.
pub(crate) fn is_in_proportion(arms: impl Iterator<Item = (u64, f64)> + Clone) -> bool {
    let arms =
        arms.filter(|&(_, weight)| weight > 0.0).map(|(count, weight)| (count as f64, weight));
    let (units, weights) = arms.clone().fold((0.0, 0.0), |sum, arm| (sum.0 + arm.0, sum.1 + arm.1));
    let evidence = |(count, weight): (f64, f64)| {
        let share = weight / weights;
        ln_gamma(CONCENTRATION * share + count)
            - ln_gamma(CONCENTRATION * share)
            - count * share.ln()
    };
    ln_gamma(CONCENTRATION) - ln_gamma(CONCENTRATION + units) + arms.map(evidence).sum::<f64>()
        < ALARM.ln()
}
