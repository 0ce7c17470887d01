//! A row of the `intrinsics` pass: an old name and operand list, and what they become.

use crate::syntax::{Bracket, Kind, Tokens, is_type_keyword};
use std::ops::Range;

/// One side of a row, such as `llvm.memset.*(to, value, length, i32 alignment, i1 volatile)`.
pub(super) struct IntrinsicSignature<'a> {
    pub name: &'a str,
    /// None if the row is about the name alone.
    pub operands: Option<Vec<&'a str>>,
}

pub(super) struct IntrinsicRow<'a> {
    pub old: IntrinsicSignature<'a>,
    pub new: IntrinsicSignature<'a>,
}

/// An operand of the new signature.
pub(super) enum ArgumentSource<'a> {
    /// The old operand at this position, perhaps aligned by the one at another.
    Kept { position: usize, alignment: Option<usize> },
    /// A type and a value.
    Constant(&'a str),
}

impl<'a> IntrinsicSignature<'a> {
    pub fn new(written: &'a str) -> Self {
        let Some((name, list)) = written.split_once('(') else {
            return Self { name: written.trim(), operands: None };
        };
        let list = list.trim_end().strip_suffix(')').unwrap_or(list);
        let operands = list.split(',').map(str::trim).filter(|operand| !operand.is_empty());
        Self { name: name.trim(), operands: Some(operands.collect()) }
    }

    /// What the wildcard stands for if `name` matches: any parts for `.*`, and one for `.?`.
    pub fn rest_of<'n>(&self, name: &'n [u8]) -> Option<&'n [u8]> {
        let rest = name.strip_prefix(stem(self.name).as_bytes())?;
        let matches = match self.name.as_bytes().last() {
            Some(b'*') => matches!(rest, [] | [b'.' | b'{', ..]),
            Some(b'?') => {
                matches!(rest, [b'.', part @ ..] if !part.is_empty() && !part.contains(&b'.'))
            }
            _ => rest.is_empty(),
        };
        matches.then_some(rest)
    }

    /// The position of the operand that the row calls `name`.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.operands
            .as_ref()?
            .iter()
            .position(|operand| !is_constant(operand) && operand.rsplit(' ').next() == Some(name))
    }
}

/// The start that all names of a signature share.
pub(super) fn stem(written: &str) -> &str {
    let name = written.split('(').next().unwrap_or(written).trim_end();
    name.strip_suffix(".*").or(name.strip_suffix(".?")).unwrap_or(name)
}

/// Whether an operand of a row is a type and a value, and not a name with or without a type.
pub(super) fn is_constant(operand: &str) -> bool {
    operand.rsplit_once(' ').is_some_and(|(_, value)| {
        value.parse::<i64>().is_ok()
            || value.starts_with('!')
            || matches!(value, "true" | "false" | "null" | "none" | "undef" | "poison")
    })
}

impl<'a> IntrinsicRow<'a> {
    pub fn new(old: &'a str, new: &'a str) -> Self {
        Self { old: IntrinsicSignature::new(old), new: IntrinsicSignature::new(new) }
    }

    /// Where each new operand comes from; None if the row names one that it does not have.
    pub fn sources(&self) -> Option<Vec<ArgumentSource<'a>>> {
        let source = |&operand: &&'a str| {
            if is_constant(operand) {
                return Some(ArgumentSource::Constant(operand));
            }
            let (name, alignment) = match operand.split_once(" align ") {
                Some((name, alignment)) => (name, Some(self.old.position(alignment)?)),
                None => (operand, None),
            };
            Some(ArgumentSource::Kept { position: self.old.position(name)?, alignment })
        };
        self.new.operands.iter().flatten().map(source).collect()
    }

    /// Says what is wrong with a row that a user wrote.
    pub fn check(&self) -> Result<(), String> {
        let fail = |reason: &str| Err(format!("the row for `{}` {reason}", self.old.name));
        let Some(sources) = self.sources() else {
            return fail("uses an operand that its left side does not name");
        };
        let kept = sources.iter().filter_map(|source| match source {
            ArgumentSource::Kept { position, .. } => Some(position),
            ArgumentSource::Constant(_) => None,
        });
        let mut types = self.new.name.split('{').skip(1).map(|part| part.split('}').next());
        if self.old.operands.is_some() != self.new.operands.is_some() {
            fail("lists operands on one side only")
        } else if !kept.is_sorted_by(|left, right| left < right) {
            fail("reorders or repeats operands")
        } else if !types.all(|name| {
            name.is_some_and(|name| name == "result" || self.old.position(name).is_some())
        }) {
            fail("names a type that is neither `{result}` nor an operand's")
        } else {
            Ok(())
        }
    }
}

/// Whether a part of an intrinsic's name starts as a type does. RUN lines fill in `iXLen`.
pub(super) fn is_mangled_type(part: &[u8]) -> bool {
    let digits = ["i", "f", "bf", "ppcf", "p", "v", "nxv", "a"]
        .iter()
        .filter_map(|it| part.strip_prefix(it.as_bytes()));
    digits.into_iter().any(|rest| rest.first().is_some_and(u8::is_ascii_digit))
        || ["s_", "sl_", "iXLen", "isVoid", "triscv", "tspirv", "tdx", "taarch64"]
            .iter()
            .any(|it| part.starts_with(it.as_bytes()))
}

/// A type as an intrinsic's name spells it.
pub(super) fn mangled(tokens: &Tokens, written: Range<usize>) -> Option<Vec<u8>> {
    if let Some(space) = tokens.address_space(written.clone()) {
        return Some([b"p", space].concat());
    } else if tokens.kind(written.start) == Kind::Open(Bracket::Angle) {
        let is_scalable = tokens.is(written.start + 1, "vscale");
        let length = written.start + if is_scalable { 3 } else { 1 };
        let element = mangled(tokens, length + 2..written.end - 1)?;
        return Some(
            [if is_scalable { &b"nxv"[..] } else { b"v" }, tokens.text(length), &element].concat(),
        );
    }
    let name: &[u8] = match tokens.text(written.start) {
        b"half" => b"f16",
        b"bfloat" => b"bf16",
        b"float" => b"f32",
        b"double" => b"f64",
        b"x86_fp80" => b"f80",
        b"fp128" => b"f128",
        b"ppc_fp128" => b"ppcf128",
        integer @ [b'i', ..] if is_type_keyword(integer) => integer,
        _ => return None,
    };
    Some(name.to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_stop_at_parts() {
        for (pattern, name, rest) in [
            ("llvm.a.*", "llvm.a.p0.i8", Some(".p0.i8")),
            ("llvm.a.*", "llvm.ab", None),
            ("llvm.a.?", "llvm.a.f32", Some(".f32")),
            ("llvm.a.?", "llvm.a.f32.i32", None),
            ("llvm.a(x)", "llvm.a.p0", None),
        ] {
            assert_eq!(
                IntrinsicSignature::new(pattern).rest_of(name.as_bytes()),
                rest.map(str::as_bytes)
            );
        }
    }

    #[test]
    fn a_row_that_cannot_be_applied_is_refused() {
        assert!(IntrinsicRow::new("a.*(x, i32 n)", "b.{x}(x align n, i1 false)").check().is_ok());
        for (old, new) in [("a(x)", "a(y)"), ("a(x, y)", "a(y, x)"), ("a(x)", "b"), ("a", "a.{x}")]
        {
            assert!(IntrinsicRow::new(old, new).check().is_err(), "{old} = {new}");
        }
    }
}
