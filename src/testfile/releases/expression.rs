//! lit's Boolean expressions over features, as in `REQUIRES:` and `%if`.

use std::fmt::{self, Display};

use super::{ReleaseSet, releases_with};
use crate::syntax::NESTING_LIMIT;
use crate::testfile::Settings;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum FeatureExpression {
    Constant(bool),
    /// A feature. If it names a release of LLVM, it comes with the releases under which it is on.
    Feature(String, Option<ReleaseSet>),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

impl FeatureExpression {
    pub fn parse(text: &[u8], settings: &Settings) -> Option<Self> {
        let mut parser = ExpressionParser { rest: str::from_utf8(text).ok()?, settings, depth: 0 };
        parser.alternatives().filter(|_| parser.rest.trim().is_empty())
    }

    /// The releases under which the expression can be `value`. A feature that names no release may be on or off.
    pub fn can_be(&self, value: bool) -> ReleaseSet {
        match self {
            Self::Constant(constant) if *constant != value => ReleaseSet::NONE,
            Self::Constant(_) | Self::Feature(_, None) => ReleaseSet::ALL,
            Self::Feature(_, Some(releases)) if value => *releases,
            Self::Feature(_, Some(releases)) => !*releases,
            Self::Not(inner) => inner.can_be(!value),
            Self::All(parts) | Self::Any(parts) => {
                let parts = parts.iter().map(|part| part.can_be(value));
                if matches!(self, Self::All(_)) == value {
                    parts.fold(ReleaseSet::ALL, |all, part| all & part)
                } else {
                    parts.fold(ReleaseSet::NONE, |any, part| any | part)
                }
            }
        }
    }

    /// The features in the expression. One that names a release comes with the releases under which it is on.
    pub fn features(&self) -> Vec<(&str, Option<ReleaseSet>)> {
        match self {
            Self::Constant(_) => Vec::new(),
            Self::Feature(name, releases) => vec![(name, *releases)],
            Self::Not(inner) => inner.features(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::features).collect(),
        }
    }

    pub fn release_features(&self) -> Vec<(&str, ReleaseSet)> {
        self.features().into_iter().filter_map(|(name, releases)| Some((name, releases?))).collect()
    }

    /// Simplifies the expression for a suite that runs only under the `kept` releases.
    pub fn within(&self, kept: ReleaseSet) -> Self {
        match self {
            Self::Feature(_, Some(releases)) if !releases.overlaps(kept) => Self::Constant(false),
            Self::Feature(_, Some(releases)) if *releases & kept == kept => Self::Constant(true),
            Self::Constant(_) | Self::Feature(..) => self.clone(),
            Self::Not(inner) => match inner.within(kept) {
                Self::Constant(value) => Self::Constant(!value),
                inner => Self::Not(Box::new(inner)),
            },
            Self::All(parts) | Self::Any(parts) => {
                let is_all = matches!(self, Self::All(_));
                let mut parts: Vec<_> = parts.iter().map(|part| part.within(kept)).collect();
                parts.retain(|part| *part != Self::Constant(is_all));
                if parts.contains(&Self::Constant(!is_all)) {
                    return Self::Constant(!is_all);
                }
                Self::joined(parts, is_all)
            }
        }
    }

    fn joined(mut parts: Vec<Self>, is_all: bool) -> Self {
        match parts.len() {
            0 => Self::Constant(is_all),
            1 => parts.remove(0),
            _ if is_all => Self::All(parts),
            _ => Self::Any(parts),
        }
    }

    fn as_operand(&self) -> String {
        match self {
            Self::All(_) | Self::Any(_) => format!("({self})"),
            _ => self.to_string(),
        }
    }
}

impl Display for FeatureExpression {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let operands = |parts: &[Self]| parts.iter().map(Self::as_operand).collect::<Vec<_>>();
        match self {
            Self::Constant(value) => write!(out, "{value}"),
            Self::Feature(name, _) => out.write_str(name),
            Self::Not(inner) => write!(out, "!{}", inner.as_operand()),
            Self::All(parts) => out.write_str(&operands(parts).join(" && ")),
            Self::Any(parts) => out.write_str(&operands(parts).join(" || ")),
        }
    }
}

struct ExpressionParser<'a> {
    rest: &'a str,
    settings: &'a Settings,
    depth: usize,
}

impl ExpressionParser<'_> {
    fn take(&mut self, token: &str) -> bool {
        let after = self.rest.trim_start().strip_prefix(token);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn alternatives(&mut self) -> Option<FeatureExpression> {
        let mut alternatives = Vec::new();
        while alternatives.is_empty() || self.take("||") {
            let mut operands = vec![self.operand()?];
            while self.take("&&") {
                operands.push(self.operand()?);
            }
            alternatives.push(FeatureExpression::joined(operands, true));
        }
        Some(FeatureExpression::joined(alternatives, false))
    }

    fn operand(&mut self) -> Option<FeatureExpression> {
        self.depth += 1;
        let operand = if self.depth > NESTING_LIMIT {
            None
        } else if self.take("!") {
            self.operand().map(|inner| FeatureExpression::Not(Box::new(inner)))
        } else if self.take("(") {
            self.alternatives().filter(|_| self.take(")"))
        } else {
            self.feature()
        };
        self.depth -= 1;
        operand
    }

    /// A feature's name may have a `{{regex}}` in it.
    fn feature(&mut self) -> Option<FeatureExpression> {
        let is_in_name = |it: char| it.is_ascii_alphanumeric() || "-+=._".contains(it);
        let start = self.rest.trim_start();
        self.rest = start.trim_start_matches(is_in_name);
        while self.rest.starts_with("{{") {
            self.rest = self.rest.split_once("}}")?.1.trim_start_matches(is_in_name);
        }
        Some(match &start[..start.len() - self.rest.len()] {
            "" => return None,
            "true" => FeatureExpression::Constant(true),
            name if name.contains("{{") => FeatureExpression::Feature(name.to_owned(), None),
            name => FeatureExpression::Feature(name.to_owned(), releases_with(name, self.settings)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Option<FeatureExpression> {
        FeatureExpression::parse(text.as_bytes(), &Settings::default())
    }

    #[test]
    fn other_features_may_be_on_or_off() {
        let expression = parse("target={{x86.*}} && !(llvm-17-plus || llvm-15-or-older)").unwrap();
        assert_eq!(expression.can_be(true), ReleaseSet::only(16));
        assert_eq!(expression.can_be(false), ReleaseSet::ALL);
        assert_eq!(["a &&", "(a", "a b", "", &"!".repeat(9999)].map(parse), [const { None }; 5]);
    }

    #[test]
    fn what_all_kept_releases_agree_on_goes() {
        for (text, left) in [
            ("llvm-17-plus && (a || b) && !llvm-23-plus", "(a || b) && !llvm-23-plus"),
            ("a || !llvm-19-plus", "a"),
            ("a && !llvm-19-plus", "false"),
        ] {
            assert_eq!(parse(text).unwrap().within(ReleaseSet::since(19)).to_string(), left);
        }
    }
}
