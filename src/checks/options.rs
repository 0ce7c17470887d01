//! FileCheck's command line.

use super::{Directive, Suffix};
use bstr::ByteSlice;

/// The flags that change what a single pattern matches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct MatchStyle {
    pub strict_whitespace: bool,
    pub full_lines: bool,
    pub ignore_case: bool,
}

impl MatchStyle {
    /// A `-NOT` and a `{LITERAL}` check never need a whole line.
    pub fn for_directive(self, directive: &Directive) -> Self {
        let is_exempt = directive.suffix == Suffix::Not || directive.literal;
        Self { full_lines: self.full_lines && !is_exempt, ..self }
    }
}

/// What one call of FileCheck asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct FileCheckOptions {
    pub check_file: Option<Vec<u8>>,
    /// None for standard input.
    pub input_file: Option<Vec<u8>>,
    /// As given, so empty for the default; see [`Self::prefixes`].
    pub check_prefixes: Vec<Vec<u8>>,
    /// As given, so empty for `COM` and `RUN`.
    pub comment_prefixes: Vec<Vec<u8>>,
    /// What follows each `-D`.
    pub definitions: Vec<Vec<u8>>,
    pub implicit_nots: Vec<Vec<u8>>,
    pub style: MatchStyle,
    pub scopes_variables: bool,
    pub allows_dag_overlap: bool,
    pub allows_empty_input: bool,
    pub allows_unused_prefixes: bool,
    /// Whether a flag is not known here, so that no verdict is sure.
    pub has_unknown_flag: bool,
}

impl FileCheckOptions {
    /// Reads the arguments after the program's name.
    pub fn parse<A: AsRef<[u8]>>(arguments: impl IntoIterator<Item = A>) -> Self {
        let mut options = Self::default();
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            let argument = argument.as_ref();
            let Some(flag) = argument.strip_prefix(b"-").filter(|flag| !flag.is_empty()) else {
                options.check_file = Some(argument.to_vec());
                continue;
            };
            let flag = flag.strip_prefix(b"-").unwrap_or(flag);
            let (name, attached) = match flag {
                [b'D', definition @ ..] if !definition.is_empty() => (&b"D"[..], Some(definition)),
                _ => flag.split_once_str("=").map_or((flag, None), |(name, it)| (name, Some(it))),
            };
            let mut value = || match attached {
                Some(value) => value.to_vec(),
                None => arguments.next().map(|next| next.as_ref().to_vec()).unwrap_or_default(),
            };
            let is_on = !matches!(attached, Some(b"0" | b"false" | b"False" | b"FALSE"));
            let list = |names: Vec<u8>| names.split_str(",").map(Vec::from).collect::<Vec<_>>();
            match name {
                b"check-prefix" | b"check-prefixes" => options.check_prefixes.extend(list(value())),
                b"comment-prefixes" => options.comment_prefixes.extend(list(value())),
                b"D" => options.definitions.push(value()),
                b"implicit-check-not" => options.implicit_nots.push(value()),
                b"input-file" => options.input_file = Some(value()).filter(|file| file != b"-"),
                b"strict-whitespace" => options.style.strict_whitespace = is_on,
                b"match-full-lines" => options.style.full_lines = is_on,
                b"ignore-case" => options.style.ignore_case = is_on,
                b"enable-var-scope" => options.scopes_variables = is_on,
                b"allow-deprecated-dag-overlap" => options.allows_dag_overlap = is_on,
                b"allow-empty" => options.allows_empty_input = is_on,
                b"allow-unused-prefixes" => options.allows_unused_prefixes = is_on,
                b"dump-input" | b"dump-input-context" | b"dump-input-filter" => drop(value()),
                b"v" | b"vv" | b"color" => {}
                _ => options.has_unknown_flag = true,
            }
        }
        options
    }

    /// The prefixes whose directives count.
    pub fn prefixes(&self) -> Vec<&[u8]> {
        or_default(&self.check_prefixes, &[b"CHECK"])
    }

    /// The prefixes that hide the rest of their line.
    pub fn comments(&self) -> Vec<&[u8]> {
        or_default(&self.comment_prefixes, &crate::testfile::COMMENT_PREFIXES)
    }
}

fn or_default<'a>(given: &'a [Vec<u8>], default: &[&'a [u8]]) -> Vec<&'a [u8]> {
    if given.is_empty() { default.to_vec() } else { given.iter().map(Vec::as_slice).collect() }
}
