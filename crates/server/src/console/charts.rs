//! Inline SVG charts. Positions are percentages, so a chart fills any width without scaling its text.

use cuecard::experiment::Interval;
use cuecard_core::format_count;
use maud::{Markup, html};

/// The number of colours that the style sheet defines.
const COLOURS: usize = 12;

/// Returns the CSS colour class for the section or variant at `index`.
pub(super) fn colour_class(index: usize) -> String {
    format!("c{}", index % COLOURS)
}

/// Draws a small square in the colour `class`, for a legend.
pub(super) fn swatch(class: &str) -> Markup {
    html! { span.swatch.(class) aria-hidden="true" {} }
}

/// Formats a fraction of a chart's width or height as an SVG length.
fn percentage(share: f64) -> String {
    format!("{:.3}%", share * 100.0)
}

/// One segment of a [`stacked_bar`].
pub(super) struct BarSegment {
    /// The CSS class that sets the segment's colour.
    pub(super) class: String,
    pub(super) name: String,
    pub(super) size: usize,
}

/// Draws a stacked bar in which each part's width is proportional to its size.
pub(super) fn stacked_bar(label: &str, parts: &[BarSegment]) -> Markup {
    let total = parts.iter().map(|part| part.size).sum::<usize>().max(1) as f64;
    let mut starts = Vec::new();
    let mut offset = 0;
    for part in parts {
        starts.push(offset);
        offset += part.size;
    }
    html! {
        svg.bar role="img" aria-label=(label) {
            @for (part, start) in parts.iter().zip(starts).filter(|(part, _)| part.size > 0) {
                rect.(part.class) x=(percentage(start as f64 / total)) width=(percentage(part.size as f64 / total)) height="100%" {
                    title { (part.name) ": " (format_count(part.size)) }
                }
            }
        }
    }
}

/// Draws an estimate and its confidence interval on a scale from 0 to 1.
pub(super) fn interval_chart(class: &str, Interval { estimate, low, high }: Interval) -> Markup {
    html! {
        svg.range.(class) aria-hidden="true" {
            line.track x1="0" x2="100%" y1="50%" y2="50%" {}
            line.span x1=(percentage(low)) x2=(percentage(high)) y1="50%" y2="50%" {}
            circle cx=(percentage(estimate)) cy="50%" r="4" {}
        }
    }
}

/// Returns about four round axis values between `low` and `high`.
fn ticks(low: f64, high: f64) -> impl Iterator<Item = f64> + Clone {
    let rough_step = (high - low) / 5.0;
    let power = 10_f64.powf(rough_step.log10().floor());
    let step = [1.0, 2.0, 5.0]
        .into_iter()
        .map(|factor| factor * power)
        .find(|&step| step >= rough_step)
        .unwrap_or(10.0 * power);
    ((low / step).ceil() as i64..=(high / step).floor() as i64)
        .take(8)
        .map(move |index| index as f64 * step)
}

/// Draws an estimate against sample size, with its confidence interval as a band. Needs at least two `points`.
pub(super) fn confidence_band(
    label: &str,
    class: &str,
    points: &[(u64, Interval)],
    format_value: impl Fn(f64) -> String,
) -> Markup {
    let max_units = points.last().map_or(1, |(units, _)| *units) as f64;
    // The earliest intervals are wide enough to flatten the rest, so they do not set the scale and are clipped.
    let mut low = 0_f64;
    let mut high = 0_f64;
    for (units, interval) in points {
        if *units as f64 >= max_units / 8.0 {
            low = low.min(interval.low);
            high = high.max(interval.high);
        }
    }
    let margin = ((high - low) * 0.1).max(1e-9);
    let low = low - margin;
    let high = high + margin;
    let y = |value: f64| (high - value) / (high - low);
    let line = |value: fn(&Interval) -> f64| {
        points.iter().map(move |(units, interval)| {
            format!("{:.4},{:.4} ", *units as f64 / max_units, y(value(interval)).clamp(-9.0, 9.0))
        })
    };
    let outline: String =
        line(|interval| interval.high).chain(line(|interval| interval.low).rev()).collect();
    let estimates: String = line(|interval| interval.estimate).collect();
    html! {
        svg.band.(class) role="img" aria-label=(label) {
            @for value in ticks(low, high) {
                line.rule.zero[value == 0.0] x1="0" x2="100%" y1=(percentage(y(value))) y2=(percentage(y(value))) {}
                text x="-8" y=(percentage(y(value))) dy="4" text-anchor="end" { (format_value(value)) }
            }
            @for units in ticks(0.0, max_units.max(5.0)).filter(|&units| units <= max_units) {
                text x=(percentage(units / max_units)) y="100%" dy="18" text-anchor="middle" { (format_count(units as usize)) }
            }
            svg viewBox="0 0 1 1" preserveAspectRatio="none" {
                polygon points=(outline) {}
                polyline points=(estimates) {}
            }
        }
    }
}
