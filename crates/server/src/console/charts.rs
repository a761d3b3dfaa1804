//! Charts, as inline SVG. Positions are percentages, so a chart fills any width and its text keeps its size.

use cuecard::experiment::Interval;
use cuecard::front::format_count;
use maud::{Markup, html};

/// The style sheet has so many colours.
const COLOURS: usize = 12;

/// The class of the colour of the section or the arm at `index`.
pub(super) fn colour(index: usize) -> String {
    format!("c{}", index % COLOURS)
}

pub(super) fn swatch(class: &str) -> Markup {
    html! { span.swatch.(class) aria-hidden="true" {} }
}

fn at(share: f64) -> String {
    format!("{:.3}%", share * 100.0)
}

/// One part of a [`bar`].
pub(super) struct Share {
    pub(super) class: String,
    pub(super) name: String,
    pub(super) size: usize,
}

/// `parts` one after another, each as wide as its share of them all.
pub(super) fn bar(label: &str, parts: &[Share]) -> Markup {
    let total = parts.iter().map(|part| part.size).sum::<usize>().max(1) as f64;
    let starts = parts.iter().scan(0, |sum, part| Some(std::mem::replace(sum, *sum + part.size)));
    html! {
        svg.bar role="img" aria-label=(label) {
            @for (part, start) in parts.iter().zip(starts).filter(|(part, _)| part.size > 0) {
                rect.(part.class) x=(at(start as f64 / total)) width=(at(part.size as f64 / total)) height="100%" {
                    title { (part.name) ": " (format_count(part.size)) }
                }
            }
        }
    }
}

/// An `interval` on a scale from 0 to 1.
pub(super) fn range(class: &str, Interval { estimate, low, high }: Interval) -> Markup {
    html! {
        svg.range.(class) aria-hidden="true" {
            line.track x1="0" x2="100%" y1="50%" y2="50%" {}
            line.span x1=(at(low)) x2=(at(high)) y1="50%" y2="50%" {}
            circle cx=(at(estimate)) cy="50%" r="4" {}
        }
    }
}

/// Round values from `low` to `high`, about four of them.
fn ticks(low: f64, high: f64) -> impl Iterator<Item = f64> + Clone {
    let rough = (high - low) / 5.0;
    let power = 10_f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0]
        .into_iter()
        .map(|times| times * power)
        .find(|&step| step >= rough)
        .unwrap_or(10.0 * power);
    ((low / step).ceil() as i64..=(high / step).floor() as i64)
        .take(8)
        .map(move |index| index as f64 * step)
}

/// An interval at each of a rising number of units, as a band around a line. There are at least two `points`.
pub(super) fn band(
    label: &str,
    class: &str,
    points: &[(u64, Interval)],
    show: impl Fn(f64) -> String,
) -> Markup {
    let most = points.last().map_or(1, |(units, _)| *units) as f64;
    // The first intervals are so wide that they would flatten all the others, and are cut off.
    let settled = || {
        points.iter().filter(|(units, _)| *units as f64 >= most / 8.0).map(|(_, interval)| interval)
    };
    let (low, high) =
        settled().fold((0_f64, 0_f64), |(low, high), one| (low.min(one.low), high.max(one.high)));
    let margin = ((high - low) * 0.1).max(1e-9);
    let (low, high) = (low - margin, high + margin);
    let y = |value: f64| (high - value) / (high - low);
    let line = |value: fn(&Interval) -> f64| {
        points.iter().map(move |(units, interval)| {
            format!("{:.4},{:.4} ", *units as f64 / most, y(value(interval)).clamp(-9.0, 9.0))
        })
    };
    html! {
        svg.band.(class) role="img" aria-label=(label) {
            @for value in ticks(low, high) {
                line.rule.zero[value == 0.0] x1="0" x2="100%" y1=(at(y(value))) y2=(at(y(value))) {}
                text x="-8" y=(at(y(value))) dy="4" text-anchor="end" { (show(value)) }
            }
            @for units in ticks(0.0, most.max(5.0)).filter(|&units| units <= most) {
                text x=(at(units / most)) y="100%" dy="18" text-anchor="middle" { (format_count(units as usize)) }
            }
            svg viewBox="0 0 1 1" preserveAspectRatio="none" {
                polygon points=(String::from_iter(line(|one| one.high).chain(line(|one| one.low).rev()))) {}
                polyline points=(String::from_iter(line(|one| one.estimate))) {}
            }
        }
    }
}
