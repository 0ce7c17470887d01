//! Errors in what the user asked for. A problem in a migrated file is a finding instead.

/// A recipe, an option or a configuration is not valid. The message says where and why.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

/// Says that there is no `what` called `name`, and which of the `known` ones is nearest.
pub(crate) fn unknown<'a>(
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Error {
    let likeness = |other: &str| {
        strsim::normalized_damerau_levenshtein(name, other) + strsim::jaro_winkler(name, other)
    };
    let nearest = known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    Error(match nearest {
        Some(nearest) => format!("unknown {what} `{name}`; did you mean `{nearest}`?"),
        None => format!("unknown {what} `{name}`; there are none"),
    })
}
