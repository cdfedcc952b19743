//! Parsers whose messages say what a value should be.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

/// With this much latency and as much jitter, a round trip is still within the link's timeout.
const MAX_DELAY_MS: f64 = 2000.0;

pub(super) fn whole<T>(range: RangeInclusive<T>) -> impl Fn(&str) -> Result<T, String> + Clone
where
    T: FromStr + PartialOrd + Display + Clone,
{
    move |text| {
        let value = text.parse().ok().filter(|value| range.contains(value));
        let (low, high) = (range.start(), range.end());
        value.ok_or_else(|| format!("expected a whole number from {low} to {high}"))
    }
}

pub(super) fn chance(text: &str) -> Result<f64, &'static str> {
    let value = text.parse().ok().filter(|value| (0.0..1.0).contains(value));
    value.ok_or("expected a share of at least 0 and under 1, such as 0.05 for 5%")
}

pub(super) fn milliseconds(text: &str) -> Result<Duration, String> {
    let value = text.parse().ok().filter(|value| (0.0..=MAX_DELAY_MS).contains(value));
    let value = value.map(|value: f64| Duration::from_nanos((value * 1e6).round() as u64));
    value.ok_or_else(|| format!("expected a number of milliseconds from 0 to {MAX_DELAY_MS}"))
}

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let value = text.parse().ok().and_then(|value| Duration::try_from_secs_f64(value).ok());
    value.filter(|value| !value.is_zero()).ok_or("expected a number of seconds above 0")
}

pub(super) fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    all: [T; N],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.map(name)).map(move |text| {
        all.into_iter()
            .find(|&value| name(value) == text)
            .expect("only these names are let through")
    })
}
