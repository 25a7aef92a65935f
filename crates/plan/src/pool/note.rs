//! What a version of ours says in its description, such as `slackwater settings=0a1b data=2c3d roll=7@1735689600 for=ami`.
//!
//! A version and its note are made in one call, so no crash can leave a version whose roll is forgotten. Notes are stored
//! in users' accounts: a later release may add words, and must still read these.

use std::fmt::{self, Write as _};

use crate::model::{Member, TemplateVersion, Timestamp};

const FIRST_WORD: &str = "slackwater";
/// Stands for the version's own number and time, which are not known until it is made.
const THIS_VERSION: &str = "this";
/// AWS's limit for a description.
const LONGEST: usize = 255;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Note {
    /// A digest of the settings as they were sent, since AWS may spell them otherwise.
    pub settings: String,
    /// A digest of the bootstrap data without its token. Empty if that is not known.
    pub data: String,
    /// The latest that was called for, by this version or by an earlier one.
    pub roll: Option<Roll>,
    pub baseline: Option<Baseline>,
}

/// What the nodes had before the latest edits, so that taking those back need replace none of them.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Baseline {
    /// Of all that a roll can be for.
    pub digest: String,
    /// It holds for the nodes that are older than this version.
    pub until: i64,
}

/// A call to replace the nodes that are older than a version.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Roll {
    pub version: i64,
    /// When that was made. Absent while it is only planned.
    pub since: Option<Timestamp>,
    /// The fields whose edit called for it.
    pub causes: Vec<String>,
    /// Nodes that are older than this version have what it asks for already.
    pub spares: Option<i64>,
}

impl Roll {
    pub fn outdates(&self, member: &Member) -> bool {
        let outdated = self.spares.unwrap_or(0)..self.version;
        member
            .version
            .is_none_or(|version| outdated.contains(&version))
    }
}

impl Note {
    /// Absent if someone else made the version.
    pub fn of(version: &TemplateVersion) -> Option<Self> {
        Self::parse(&version.description, version.number, version.created)
    }

    fn parse(description: &str, number: i64, created: Option<Timestamp>) -> Option<Self> {
        let mut words = description.split(' ');
        if words.next() != Some(FIRST_WORD) {
            return None;
        }
        let entries: Vec<_> = words.filter_map(|word| word.split_once('=')).collect();
        let value = |key| {
            entries
                .iter()
                .find(|(found, _)| *found == key)
                .map(|(_, value)| *value)
        };
        let origin = |text: &str| {
            if text == THIS_VERSION {
                return Some((number, created));
            }
            let (version, since) = text.split_once('@')?;
            Some((version.parse().ok()?, Some(since.parse().ok()?)))
        };
        let baseline = |text: &str| {
            let (digest, until) = text.split_once('<')?;
            Some(Baseline {
                digest: digest.into(),
                until: until.parse().ok()?,
            })
        };
        let causes = value("for")
            .into_iter()
            .flat_map(|causes| causes.split(','));
        Some(Self {
            settings: value("settings")?.into(),
            data: value("data").unwrap_or_default().into(),
            roll: value("roll").and_then(origin).map(|(version, since)| Roll {
                version,
                since,
                causes: causes.map(str::to_owned).collect(),
                spares: value("spares").and_then(|text| text.parse().ok()),
            }),
            baseline: value("nodes").and_then(baseline),
        })
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = format!("{FIRST_WORD} settings={} data={}", self.settings, self.data);
        if let Some(Baseline { digest, until }) = &self.baseline {
            write!(text, " nodes={digest}<{until}")?;
        }
        if let Some(roll) = &self.roll {
            match roll.since {
                Some(since) => write!(text, " roll={}@{since}", roll.version)?,
                None => write!(text, " roll={THIS_VERSION}")?,
            }
            if let Some(spares) = roll.spares {
                write!(text, " spares={spares}")?;
            }
            let mut separator = " for=";
            for cause in &roll.causes {
                if text.len() + separator.len() + cause.len() <= LONGEST {
                    write!(text, "{separator}{cause}")?;
                    separator = ",";
                }
            }
        }
        f.write_str(&text)
    }
}

/// Whether a new version with this description calls for a roll of its own.
pub(crate) fn starts_a_roll(description: &str) -> bool {
    let roll = Note::parse(description, 0, None).and_then(|note| note.roll);
    roll.is_some_and(|roll| roll.since.is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_roll_is_handed_down_with_the_number_and_time_of_its_version() {
        let first = "slackwater settings=a data=b roll=this for=ami,instanceType";
        let note = Note::parse(first, 7, Some(1_735_689_600)).unwrap();
        let later = "slackwater settings=a data=b roll=7@1735689600 for=ami,instanceType";
        assert_eq!(note.to_string(), later);
        assert_eq!(Note::parse(later, 9, Some(1_735_699_999)), Some(note));
        assert!(starts_a_roll(first));
        assert!(!starts_a_roll(later));
    }

    #[test]
    fn causes_are_dropped_to_fit_a_description() {
        let cause = "awsLaunchTemplate.instanceMetadataOptions.httpPutResponseHopLimit";
        let start = "slackwater settings=a data=b nodes=c<5 roll=7@1735689600 spares=5 for=";
        let note = Note::parse(&format!("{start}{}", [cause; 4].join(",")), 9, None).unwrap();
        assert_eq!(note.to_string(), format!("{start}{cause},{cause}"));
    }

    #[test]
    fn other_peoples_descriptions_are_no_notes() {
        for text in ["", "slackwater", "by hand, not slackwater settings=a"] {
            assert_eq!(Note::parse(text, 1, None), None, "{text}");
        }
    }
}
