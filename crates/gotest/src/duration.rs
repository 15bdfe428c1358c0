//! Durations as Go's `time` package writes them, such as `1h2m3.5s`.

use std::time::Duration;

const UNITS: [(&str, f64); 8] =
    [("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("μs", 1e3), ("ms", 1e6), ("s", 1e9), ("m", 60e9), ("h", 3600e9)];

/// A negative duration is read as zero: for a timeout, both mean none.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    let in_number = |c: char| c.is_ascii_digit() || c == '.';
    let mut nanos = 0.0;
    if rest != "0" {
        loop {
            let (number, after) = rest.split_at(rest.find(|c| !in_number(c))?);
            let (unit, after) = after.split_at(after.find(in_number).unwrap_or(after.len()));
            nanos += number.parse::<f64>().ok()? * UNITS.iter().find(|known| known.0 == unit)?.1;
            rest = after;
            if rest.is_empty() {
                break;
            }
        }
    }
    (nanos < i64::MAX as f64)
        .then(|| Duration::from_nanos(if text.starts_with('-') { 0 } else { nanos.round() as u64 }))
}

pub fn format_duration(duration: Duration) -> String {
    let (nanos, minutes) = (duration.as_nanos(), duration.as_secs() / 60);
    let seconds = (nanos % 60_000_000_000) as f64 / 1e9;
    match nanos {
        1..1_000 => format!("{nanos}ns"),
        1_000..1_000_000 => format!("{}µs", nanos as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{}ms", nanos as f64 / 1e6),
        _ if minutes == 0 => format!("{seconds}s"),
        _ if minutes < 60 => format!("{minutes}m{seconds}s"),
        _ => format!("{}h{}m{seconds}s", minutes / 60, minutes % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_and_written_as_in_go() {
        let pairs =
            [("0", "0s"), ("-1s", "0s"), ("600s", "10m0s"), ("1.5h2s", "1h30m2s"), ("1500us", "1.5ms"), (".5m", "30s")];
        for (text, written) in pairs {
            assert_eq!(format_duration(parse_duration(text).unwrap()), written);
        }
        for text in ["", "5", "s", "1d", "1s2", "1..2s", "9999999h"] {
            assert_eq!(parse_duration(text), None, "{text}");
        }
    }
}
