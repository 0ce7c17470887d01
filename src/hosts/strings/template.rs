//! Tells whether a plain literal is a format string, as for `printf` or `str.format`. Only the call
//! around it or its content can show that.

use super::join::LiteralJoint;
use super::{FieldSyntax, JoinedString, word_before, word_end};
use crate::syntax::{Kind, Tokens, contains, is_type_keyword};

/// Which kind of format a string is, if any.
#[derive(Clone, Copy)]
pub(super) struct FormatString {
    pub fields: FieldSyntax,
    /// Whether only the literals after the last `+` are formatted, as in `"a" + "%s" % x`.
    pub only_last_operand: bool,
}

impl FormatString {
    pub const NONE: Self = Self { fields: FieldSyntax::None, only_last_operand: false };

    /// `text` is what the group says when it is read as no format.
    pub fn of(group: &JoinedString, text: &[u8]) -> Self {
        if group.literals.iter().any(|literal| literal.fields == FieldSyntax::Expressions) {
            return Self::NONE;
        }
        let after = group.source[group.span().end..].trim_ascii_start();
        let after = after.strip_prefix(b")").unwrap_or(after).trim_ascii_start();
        let (is_formatted, has_arguments) =
            (after.starts_with(b".format"), after.starts_with(b"%"));
        if (is_formatted || has_arguments) && group.joints.contains(&LiteralJoint::Operator) {
            let fields = if is_formatted { FieldSyntax::Braces } else { FieldSyntax::Percent };
            let is_enclosed = group.source[group.span().end..].trim_ascii_start().starts_with(b")");
            return Self { fields, only_last_operand: !is_enclosed };
        }
        let callee = callee(&group.source[..group.span().start]);
        let calls = |names: &[&str]| names.iter().any(|name| callee.ends_with(name.as_bytes()));
        let takes_braces = is_formatted
            || calls(&["format", "format_to", "format!", "format_args!", "formatdoc!"])
            || calls(&["write!", "writeln!", "writedoc!", "print!", "println!", "printdoc!"]);
        let fields = match braces(text) {
            _ if calls(&["formatv"]) => FieldSyntax::OpeningBraces,
            _ if shows_percent_fields(text) => FieldSyntax::Percent,
            Some(shows_format) if shows_format || takes_braces => FieldSyntax::Braces,
            _ if has_arguments || calls(&["printf", "Printf", "writef", "writefln"]) => {
                FieldSyntax::Percent
            }
            _ => FieldSyntax::None,
        };
        Self { fields, only_last_operand: false }
    }
}

/// The name before the bracket that is open at the end of `code`.
pub(super) fn callee(code: &[u8]) -> &[u8] {
    let mut depth = 0;
    let open =
        code.iter().rev().take(200).take_while(|&&byte| !b";\"".contains(&byte)).position(|byte| {
            depth += i32::from(b")}".contains(byte)) - i32::from(b"({".contains(byte));
            depth < 0
        });
    let before = open.map_or(&code[..0], |open| code[..code.len() - open - 1].trim_ascii_end());
    let end = before.len() - usize::from(before.ends_with(b"!"));
    &before[end - word_before(before, end).len()..]
}

/// The length of the `{name:spec}` that starts `text`.
pub(super) fn brace_field(text: &[u8]) -> Option<usize> {
    let end = text.iter().take(100).position(|&byte| byte == b'}')?;
    let name = text[1..end].split(|byte| b":!".contains(byte)).next()?;
    let is_field = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.[]".contains(byte))
        && !text[1..end].iter().any(|byte| b"{\n ".contains(byte))
        && !(text[1] == b'!' && text[2] != b'r' && text[2] != b's');
    is_field.then_some(end + 1)
}

/// The length of the `%s`, `%5d` or `%(name)s` that starts `text`.
pub(in crate::hosts) fn percent_field(text: &[u8]) -> Option<usize> {
    let start = match text.get(1)? {
        b'(' => Some(word_end(text, 2)).filter(|&end| text.get(end) == Some(&b')'))? + 1,
        _ => 1,
    };
    let is_modifier = |byte: &&u8| byte.is_ascii_digit() || b"-+#.$[]lhzj".contains(byte);
    let end = start + text[start..].iter().take_while(is_modifier).count();
    b"sdiuvxXofFeEgGcrqp".contains(text.get(end)?).then_some(end + 1)
}

/// None if `text` is no valid format with braces. Otherwise, whether it has a field or a doubled
/// brace that plain IR would not have.
fn braces(text: &[u8]) -> Option<bool> {
    let (mut offset, mut shows_format, mut quoted) = (0, false, false);
    while offset < text.len() {
        offset += match &text[offset..] {
            [b'{', b'{', rest @ ..] => {
                shows_format |= rest.first().is_none_or(u8::is_ascii_whitespace)
                    || text[..offset].ends_with(b"!");
                2
            }
            [b'}', b'}', ..] => 2,
            [b'}', ..] => return None,
            rest @ [b'{', ..] => {
                let length = brace_field(rest)?;
                let name = &rest[1..length - 1];
                // `{}` is also an empty struct, but never part of a name or a count.
                let is_part =
                    matches!(text[..offset], [.., b'%' | b'@' | b'.' | b'_'] | [.., b' ', b'i'])
                        || rest[length..].starts_with(b" x ");
                shows_format |= !quoted && (is_part || !(name.is_empty() || is_type_keyword(name)));
                length
            }
            [byte, ..] => {
                quoted = *byte != b'\n' && quoted != (*byte == b'"');
                1
            }
            [] => 1,
        };
    }
    Some(shows_format)
}

/// Whether `text` has `%%name`, or a conversion where IR has no name.
fn shows_percent_fields(text: &[u8]) -> bool {
    let tokens = Tokens::of(text);
    let has_types = contains(text, " = type ");
    (0..tokens.len()).filter(|&index| tokens.kind(index) == Kind::Local).any(|index| {
        let (written, before) = (tokens.text(index), tokens.text(index.wrapping_sub(1)));
        let next_is = |text| tokens.is_joined(index + 1) && tokens.is(index + 1, text);
        if written == b"%" {
            return next_is("(")
                || tokens.is_joined(index + 1) && tokens.kind(index + 1) == Kind::Local;
        }
        matches!(written, b"%s" | b"%d" | b"%v" | b"%u" | b"%zu")
            && (tokens.is_joined(index) && matches!(before, b"i" | b"@")
                || tokens.is(index + 1, "x")
                || before == b"align"
                || tokens.is(index.wrapping_sub(2), "addrspace") && before == b"("
                || next_is("*") && !has_types)
    })
}
