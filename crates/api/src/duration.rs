//! Durations as flags spell them, such as `90s` or `1h30m`.

use std::time::Duration;

/// Adding no more than this to an instant cannot overflow.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

pub fn parse(text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if duration.is_zero() || duration > LONGEST {
        return Err("it must be more than nothing and at most a year".into());
    }
    Ok(duration)
}
