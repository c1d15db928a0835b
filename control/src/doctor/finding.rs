//! What a check has to say.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// How a check came out, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Nothing is wrong.
    Ok,
    /// There was nothing to check it on.
    Skipped,
    /// It costs speed, or may have an innocent cause.
    Warning,
    /// It stops or loses traffic, or stops the card from being driven.
    Failure,
}

/// One result of one check.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// The check's name, which scripts may rely on.
    pub check: String,
    /// How it came out.
    pub verdict: Verdict,
    /// The card or device, unless it is about the whole host.
    pub subject: Option<String>,
    /// What was seen.
    pub seen: String,
    /// What to do about a warning or a failure.
    pub fix: Option<String>,
}

/// A check, by its name.
#[derive(Clone, Copy)]
pub(super) struct Check(pub &'static str);

impl Check {
    pub fn ok(self, seen: impl Display) -> Finding {
        self.finding(Verdict::Ok, seen, None)
    }

    pub fn skip(self, why: impl Display) -> Finding {
        self.finding(Verdict::Skipped, why, None)
    }

    pub fn warn(self, seen: impl Display, fix: impl Display) -> Finding {
        self.finding(Verdict::Warning, seen, Some(fix.to_string()))
    }

    pub fn fail(self, seen: impl Display, fix: impl Display) -> Finding {
        self.finding(Verdict::Failure, seen, Some(fix.to_string()))
    }

    /// A failure from one of Heddle's errors, which give a cause, a colon, and what to do.
    pub fn error(self, error: &str) -> Finding {
        let (cause, fix) = error.rsplit_once(": ").unwrap_or((error, "see the agent's log"));
        self.fail(cause, fix)
    }

    /// The faults, or if there is none, that all is well.
    pub fn or_ok(
        self,
        faults: impl IntoIterator<Item = Finding>,
        seen: impl Display,
    ) -> Vec<Finding> {
        let faults = Vec::from_iter(faults);
        if faults.is_empty() { vec![self.ok(seen)] } else { faults }
    }

    fn finding(self, verdict: Verdict, seen: impl Display, fix: Option<String>) -> Finding {
        Finding { check: self.0.into(), verdict, subject: None, seen: seen.to_string(), fix }
    }
}

impl Finding {
    pub(super) fn about(self, subject: &str) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }
}

/// Panics unless the findings have these verdicts, and say these things, the fix included.
#[cfg(test)]
#[track_caller]
pub(super) fn assert_findings(
    findings: impl IntoIterator<Item = Finding>,
    expected: &[(Verdict, &str)],
) {
    let findings = Vec::from_iter(findings);
    assert_eq!(findings.len(), expected.len(), "{findings:#?}");
    for (finding, (verdict, text)) in findings.iter().zip(expected) {
        let said = format!("{}: {}", finding.seen, finding.fix.as_deref().unwrap_or_default());
        assert!(finding.verdict == *verdict && said.contains(text), "{text}: {finding:#?}");
    }
}
