//! The modifiers of LLVM IR: flags, attributes, attachments, and the fields of metadata nodes.

use std::ops::Range;

use bstr::ByteSlice;

use super::Owner;
use super::line::{DividedLine, OutputLine};
use crate::ir::Opcode;
use crate::mend::compare::{Class, Language};
use crate::syntax::vocabulary::{
    CALL_MARKERS, FAST_MATH_FLAGS, LINKAGES, ORDERINGS, is_among, is_flag, is_predicate,
};
use crate::syntax::{Bracket, Kind, is_type_keyword, number};

/// Other words that say what is computed or defined, so that changing one is like changing the opcode.
#[rustfmt::skip]
const CORE_WORDS: &[&str] = &[
    "true", "false", "null", "none", "undef", "poison", "zeroinitializer", "splat", "blockaddress",
    "dso_local_equivalent", "no_cfi", "ptrauth", "inf", "-inf", "nan", "qnan", "snan",
    "addrspace", "target", "x", "vscale", "to", "syncscope", "asm", "cleanup", "catch", "filter",
    "unwind", "within", "from", "caller", "define", "declare", "global", "constant", "alias", "ifunc",
    "personality", "prefix", "prologue", "section", "partition", "gc", "cc",
];

/// What may follow the opcode of an access to memory.
const MEMORY_FLAGS: &[&str] = &["volatile", "weak", "inalloca", "swifterror"];

/// What may follow the `asm` in a call.
const ASSEMBLY_FLAGS: &[&str] = &["sideeffect", "alignstack", "inteldialect"];

/// The attributes whose value is made of keywords, and so is no constant and no type.
const OF_KEYWORDS: &[&str] = &[
    "memory",
    "captures",
    "nofpclass",
    "uwtable",
    "allockind",
    "thread_local",
    "flags:",
    "spFlags:",
];

pub(super) fn divide(line: &OutputLine) -> DividedLine {
    let is_module = line.language() == Language::Ir;
    if is_module && line.is(0, "attributes") {
        return divide_attribute_group(line, 4..line.len().saturating_sub(1));
    } else if is_module && line.is(1, "Function") && line.is(2, "Attrs:") {
        return divide_attribute_group(line, 3..line.len());
    } else if is_module && line.kind(0) == Kind::Metadata {
        return divide_node(line);
    }
    let mut divided = DividedLine::default();
    let Some(statement) = IrStatement::of(line) else {
        divided.core.extend(0..line.len());
        return divided;
    };
    divided.core.extend(0..statement.start);
    let mut index = statement.start;
    while index < line.len() {
        let head = index + usize::from(line.kind(index) == Kind::Comma);
        match statement.modifier_at(line, head) {
            // In a list of arguments, the comma is that of the list.
            Some((owner, end)) if head == index || owner != Owner::Argument => {
                let modifier = divided.add(line, owner, head..end);
                if line.kind(head) == Kind::Hash {
                    modifier.key = b"#".to_vec();
                }
                index = end;
            }
            _ => {
                // What a word such as `addrspace` or `!DIExpression` has in its brackets belongs to it.
                let has_arguments = line.kind(index) == Kind::Metadata
                    || is_among(line.text(index), &["addrspace", "target", "syncscope"]);
                let end = if has_arguments { line.skip_with_arguments(index) } else { index + 1 };
                divided.core.extend(index..end);
                index = end;
            }
        }
    }
    divided
}

/// Whether a line holds IR, and not just words about it.
pub(super) fn is_code(line: &OutputLine) -> bool {
    line.language() == Language::Ir && !line.is(0, ";") || IrStatement::of(line).is_some()
}

/// Whether another value of this modifier is a cause, unlike another alignment or type.
pub(super) fn has_keyword_value(key: &[u8]) -> bool {
    is_among(key, OF_KEYWORDS) || key.starts_with(b"\"")
}

/// Whether a word is one that a modifier can start with.
pub(in crate::mend) fn may_be_modifier(word: &[u8]) -> bool {
    let is_byte_type = matches!(word, [b'b', digits @ ..] if number(digits).is_some());
    word.first().is_some_and(u8::is_ascii_lowercase)
        && Opcode::of(word).is_none()
        && !is_type_keyword(word)
        && !is_byte_type
        && !is_predicate(word)
        && !is_among(word, ORDERINGS)
        && !is_among(word, CORE_WORDS)
}

/// An instruction, the head of a function, or a global.
struct IrStatement {
    /// An analysis may print words before it.
    start: usize,
    /// What the modifiers of the whole belong to.
    owner: Owner,
    /// In a call or the head of a function, the brackets with the arguments.
    arguments: Option<Range<usize>>,
}

impl IrStatement {
    fn of(line: &OutputLine) -> Option<Self> {
        let is_module = line.language() == Language::Ir;
        let arguments = |start: usize| {
            let opens = |&index: &usize| {
                line.kind(index) == Kind::Open(Bracket::Round)
                    && matches!(line.kind(index - 1), Kind::Global | Kind::Local | Kind::String)
                    && line.is_joined(index)
            };
            (start + 1..line.len()).find(opens).map(|open| open..line.skip(open))
        };
        if is_module && (line.is(0, "define") || line.is(0, "declare")) {
            return Some(Self { start: 0, owner: Owner::Function, arguments: Some(arguments(0)?) });
        } else if is_module && line.kind(0) == Kind::Global {
            return Some(Self { start: 0, owner: Owner::Global, arguments: None });
        }
        let follows_result = |&index: &usize| {
            line.class(index - 2) == Some(Class::Result) && line.kind(index - 1) == Kind::Equals
        };
        let start = match line.language() {
            Language::Ir if follows_result(&2) => 2,
            Language::Ir => 0,
            _ => (2..line.len()).find(follows_result)?,
        };
        let at = start + usize::from(is_among(line.text(start), CALL_MARKERS));
        let opcode = Opcode::of(line.text(at))?;
        let arguments = if opcode.is_call() { Some(arguments(at)?) } else { None };
        Some(Self { start, owner: Owner::operation(line.text(at)), arguments })
    }

    /// The owner and the end of the modifier that starts at `index`, if one does.
    fn modifier_at(&self, line: &OutputLine, index: usize) -> Option<(Owner, usize)> {
        let text = line.text(index);
        let is_attachment = line.class(index) == Some(Class::Plain)
            && line.class(index + 1) == Some(Class::Numbered);
        match line.kind(index) {
            Kind::Metadata if is_attachment => return Some((self.owner.clone(), index + 2)),
            Kind::Hash
                if self.arguments.is_some() && line.class(index) == Some(Class::Numbered) =>
            {
                return Some((self.owner.clone(), index + 1));
            }
            Kind::Word if may_be_modifier(text) => {}
            _ => return None,
        }
        let is_alignment = text == b"align" && line.kind(index + 1) == Kind::Number;
        let end = if is_alignment { index + 2 } else { line.skip_with_arguments(index) };

        // A flag stands among the words that follow an opcode, also that of a constant expression.
        let mut before = (self.start..index).rev().take_while(|&it| line.kind(it) == Kind::Word);
        let flagged = before.find(|&it| !may_be_modifier(line.text(it)));
        let flagged = flagged.and_then(|at| Some((at, Opcode::of(line.text(at))?)));
        if let Some((at, opcode)) = flagged.filter(|(_, opcode)| !opcode.is_call()) {
            // A fork may have flags of its own. But `atomicrmw` has its operation there, and prose anything.
            let is_open = line.language() == Language::Ir && opcode != Opcode::AtomicRmw;
            let is_known = is_flag(text) || is_among(text, MEMORY_FLAGS);
            return (is_known || is_open).then(|| (Owner::operation(line.text(at)), end));
        }
        let owner = match &self.arguments {
            None if is_alignment || self.owner == Owner::Global => self.owner.clone(),
            None => return None,
            Some(arguments) if arguments.contains(&index) => Owner::Argument,
            Some(arguments) if index < arguments.start && !is_of_the_function(text) => {
                Owner::Result
            }
            // What an analysis prints after a call is its own.
            Some(arguments) if index >= arguments.end && line.language() != Language::Ir => {
                return None;
            }
            Some(_) => self.owner.clone(),
        };
        Some((owner, end))
    }
}

/// Whether a word before the callee is about the call or the function, and not about its result.
fn is_of_the_function(word: &[u8]) -> bool {
    let is_convention =
        ["cc", "_kernel", "_func", "_device", "_pcs"].iter().any(|it| word.ends_with_str(it))
            || word.starts_with(b"amdgpu_")
            || matches!(word, [b'c', b'c', digits @ ..] if number(digits).is_some());
    is_convention
        || [FAST_MATH_FLAGS, LINKAGES, CALL_MARKERS, ASSEMBLY_FLAGS]
            .iter()
            .any(|it| is_among(word, it))
}

fn divide_attribute_group(line: &OutputLine, attributes: Range<usize>) -> DividedLine {
    let mut divided = DividedLine::default();
    let mut index = attributes.start.min(line.len());
    divided.core.extend(0..index);
    while index < attributes.end {
        let has_value = line.kind(index + 1) == Kind::Equals;
        let end = if has_value { index + 3 } else { line.skip_with_arguments(index) };
        divided.add(line, Owner::AttributeGroup, index..end.min(line.len()));
        index = end;
    }
    divided.core.extend(index..line.len());
    divided
}

/// The fields of a node such as `!DILocation(line: 1, scope: !2)` are its modifiers.
fn divide_node(line: &OutputLine) -> DividedLine {
    let mut divided = DividedLine::default();
    let open = if line.is(2, "distinct") { 4 } else { 3 };
    let mut index = 0;
    if line.kind(open) == Kind::Open(Bracket::Round) {
        divided.core.extend(0..=open);
        index = open + 1;
        while line.kind(index) == Kind::Label {
            let end = line.operand_end(index);
            let owner = Owner::operation(line.text(open - 1));
            // A field that is not printed is zero, so one of these that comes or goes is another constant.
            if is_among(line.text(index), &["line:", "column:", "size:", "offset:", "align:"]) {
                divided.core.extend(index..end);
            } else {
                divided.add(line, owner, index..end);
            }
            index = end + usize::from(line.kind(end) == Kind::Comma);
        }
    }
    divided.core.extend(index..line.len());
    divided
}
