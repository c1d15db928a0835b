//! Moments, as an operator types and reads them.

use heddle_driver::units;
use jiff::civil::{DateTime, Time};
use jiff::{Timestamp, ZonedDateTime};

/// For clap.
pub fn parse(text: &str) -> Result<Timestamp, String> {
    let expected = r#"expected a time ago, such as "2h"; a time of day, such as "03:15"; or "2027-01-31 03:15""#;
    moment(text, &ZonedDateTime::now()).ok_or(expected.into())
}

/// A time of day is its last occurrence. Without an offset, a time is local.
fn moment(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let text = text.trim();
    if let Ok(ago) = units::span(text.strip_suffix("ago").unwrap_or(text)) {
        return now.timestamp().checked_sub(ago).ok();
    }
    if let Ok(exact) = text.parse::<Timestamp>() {
        return Some(exact);
    }
    if let Ok(local) = text.parse::<DateTime>() {
        return Some(local.to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp());
    }
    let time = Time::strptime("%H:%M:%S", text).or_else(|_| Time::strptime("%H:%M", text)).ok()?;
    let day = if time <= now.time() { now.clone() } else { now.yesterday().ok()? };
    Some(day.with().time(time).build().ok()?.timestamp())
}

/// In local time, with the date unless that is today's.
pub fn show(moment: Timestamp, now: &ZonedDateTime) -> String {
    let local = now.time_zone().to_datetime(moment);
    local
        .strftime(if local.date() == now.date() { "%H:%M:%S" } else { "%m-%d %H:%M:%S" })
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_morning_after_names_last_night() {
        let now: ZonedDateTime = "2027-03-02T08:00+01:00[+01:00]".parse().unwrap();
        for (text, utc) in [
            ("90min", "2027-03-02T05:30:00Z"),
            (" 2 H ago", "2027-03-02T05:00:00Z"),
            ("3:15", "2027-03-02T02:15:00Z"),
            ("23:30:10", "2027-03-01T22:30:10Z"),
            ("2027-03-01 22:00", "2027-03-01T21:00:00Z"),
            ("2027-03-02", "2027-03-01T23:00:00Z"),
            ("2027-03-01T22:00:00-05:00", "2027-03-02T03:00:00Z"),
        ] {
            assert_eq!(moment(text, &now), Some(utc.parse().unwrap()), "{text}");
        }
        assert_eq!(["12", "25:00", "soon"].map(|text| moment(text, &now)), [None; 3]);
    }
}
