//! Splits a test's difference in output into what a person must read and what may stay folded.

use std::collections::BTreeSet;

use crate::behaviour::{Behaviour, FunctionVerdict};
use crate::mend::{HunkKind, hunks};
use crate::suite::{Diagnosis, TestResult};

/// Some hunks of a difference. The parts of a test together are all of it.
pub(crate) struct DifferencePart {
    pub title: String,
    pub is_folded: bool,
    /// In the unified format.
    pub hunks: String,
}

impl DifferencePart {
    pub fn changed_lines(&self) -> usize {
        changed_lines(&self.hunks).count()
    }
}

fn changed_lines(hunks: &str) -> impl Iterator<Item = &str> {
    hunks.lines().filter(|line| line.starts_with(['-', '+']))
}

/// The real change comes first, and the first part is never folded.
pub(crate) fn difference_parts(test: &TestResult) -> Vec<DifferencePart> {
    let diagnosis = test.diagnosis.as_ref();
    let [mut unexplained, mut elsewhere, mut explained, mut repeated] =
        [const { String::new() }; 4];
    let (mut causes, mut changes) = (BTreeSet::new(), BTreeSet::new());
    for (kind, hunk) in hunks(test.difference.as_deref().unwrap_or_default()) {
        // A cause that was too rare to count, or that no check has seen, explains nothing.
        let is_a_cause = |name| diagnosis.is_some_and(|it| it.causes.contains(name));
        let part = match &kind {
            HunkKind::Explained(names) if names.iter().all(is_a_cause) => {
                causes.extend(names.iter().cloned());
                &mut explained
            }
            // Several RUN lines or functions often show one change, letter for letter.
            _ if !changes.insert(Vec::from_iter(changed_lines(hunk))) => &mut repeated,
            HunkKind::Elsewhere => &mut elsewhere,
            _ => &mut unexplained,
        };
        part.extend(hunk.split_inclusive('\n').filter(|line| !line.starts_with('\\')));
    }
    let part =
        |title: &str, is_folded, hunks| DifferencePart { title: title.into(), is_folded, hunks };
    let by_causes = format!("Explained by {}", Vec::from_iter(causes).join(", "));
    let away = "Away from the failing checks";
    let mut parts = match diagnosis {
        Some(diagnosis) if !diagnosis.unexplained && !explained.is_empty() => vec![
            part(&by_causes, false, explained),
            part("Beside other changes", false, unexplained),
            part(away, true, elsewhere),
        ],
        _ => {
            // A script's checks see every line, and code may have grown anywhere.
            let matters = diagnosis.is_some_and(|it| it.generated || it.growth > Some(0));
            vec![
                part("How the output differs", false, unexplained),
                part(away, !matters, elsewhere),
                part(&by_causes, true, explained),
            ]
        }
    };
    parts.push(part("The very same changes in other places", true, repeated));
    parts.retain(|part| !part.hunks.is_empty());
    if let Some(first) = parts.first_mut() {
        first.is_folded = false;
    }
    parts
}

/// What is known of a test's behaviour: a sentence, and then lines about the functions that are not
/// proved the same, with their counterexamples.
pub(crate) fn behaviour_lines(diagnosis: &Diagnosis) -> Vec<String> {
    let sentence = diagnosis.behaviour.map(|behaviour| match behaviour {
        Behaviour::Same => "Each changed function is proved to behave the same.",
        Behaviour::AssumesMore => "The new code behaves the same, but assumes more.",
        Behaviour::Unknown => "Whether the new code behaves the same is not known.",
        Behaviour::Differs => "The new code behaves differently.",
    });
    let functions = diagnosis.functions.iter().flat_map(FunctionVerdict::lines);
    sentence.map(str::to_owned).into_iter().chain(functions).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_exact_repeats_and_what_the_tests_own_causes_explain_are_folded() {
        let difference = "@@ -1 +1 @@ f\n-a\n+b\n@@ -5 +5 @@ g\n-a\n+b\n@@ -9 +9 @@ h\n-a\n+c\n\
            @@ -2 +2 @@ f\n\\ Explained by known\n-d\n+e\n@@ -3 +3 @@ f\n\\ Explained by rare\n-x\n+y\n";
        let test = json!({"verdict": "newly-failing", "difference": difference, "causes": ["known"],
                          "unexplained": true, "generated": false});
        let parts = difference_parts(&serde_json::from_value(test).unwrap());
        let parts =
            parts.iter().map(|it| (it.is_folded, String::from_iter(changed_lines(&it.hunks))));
        let expected = [(false, "-a+b-a+c-x+y"), (true, "-d+e"), (true, "-a+b")];
        assert_eq!(Vec::from_iter(parts), expected.map(|(folds, lines)| (folds, lines.to_owned())));
    }
}
