//! The parts of a call: callee, arguments, attributes and bundles.

use super::{Attributes, Function, Instruction, Opcode, Operand, Role, Symbol, SymbolKind, Value};
use crate::syntax::vocabulary::FAST_MATH_FLAGS;
use crate::syntax::{Bracket, Kind, Tokens};
use std::ops::Range;

/// What a call says about itself, apart from what its callee does.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct CallSite<'a> {
    /// Its calling convention and the attributes of its result.
    pub result: Attributes<'a>,
    pub arguments: Vec<Attributes<'a>>,
    pub function: Attributes<'a>,
    /// The tag of each bundle, with its quotes.
    pub bundles: Vec<&'a [u8]>,
}

/// Where the parts of a call stand among its tokens.
pub(crate) struct CallTokens {
    /// The keyword `call`, `invoke` or `callbr`.
    pub opcode: usize,
    /// Its fast-math flags.
    pub flags: Range<usize>,
    /// The type of the result or of the callee.
    pub ty: Range<usize>,
    /// Between the parentheses.
    pub arguments: Range<usize>,
    /// What follows the attributes and bundles: `to`, the attachments or nothing.
    pub end: usize,
}

impl CallTokens {
    pub fn new(tokens: &Tokens) -> Option<Self> {
        let opcode = usize::from(Opcode::of(tokens.text(0)).is_none());
        let mut starts = tokens.outermost(opcode + 1..tokens.len());
        let ty = starts.find_map(|start| Some(start..tokens.type_end(start)?))?;
        let arguments = tokens.parenthesized(tokens.value_end(ty.end)?)?;
        let is_end = |&at: &usize| tokens.is_any(at, &["to", ","]);
        let end = tokens.outermost(arguments.end + 1..tokens.len()).find(is_end);
        let is_flag = |&at: &usize| tokens.is_any(at, FAST_MATH_FLAGS);
        let flags = opcode + 1..opcode + 1 + (opcode + 1..).take_while(is_flag).count();
        Some(Self { opcode, flags, ty, arguments, end: end.unwrap_or(tokens.len()) })
    }
}

impl<'a> Function<'a> {
    /// What a `call`, `invoke` or `callbr` calls.
    pub fn callee(&self, call: Instruction) -> Option<Value<'a>> {
        self.opcode(call).is_call().then(|| self.operand(call, 0))
    }

    /// The name, with its `@`, of the global that a call names directly.
    pub fn callee_name(&self, call: Instruction) -> Option<&'a [u8]> {
        self.callee(call)?.constant().filter(|name| name.starts_with(b"@"))
    }

    /// The function that a call names directly.
    pub fn callee_symbol(&self, call: Instruction) -> Option<&'a Symbol<'a>> {
        self.module.symbol(self.callee_name(call)?).filter(|it| it.kind == SymbolKind::Function)
    }

    /// What follows `@llvm.` in the name of the intrinsic that a call names.
    pub fn intrinsic(&self, call: Instruction) -> Option<&'a [u8]> {
        let name = self.callee_name(call)?;
        name.strip_prefix(b"@llvm.").or_else(|| name.strip_prefix(b"@\"llvm.")?.strip_suffix(b"\""))
    }

    /// Whether a call names one of these intrinsics, such as `memcpy`, with any suffix.
    pub fn is_intrinsic(&self, call: Instruction, names: &[&str]) -> bool {
        self.intrinsic(call).is_some_and(|found| {
            let is_match =
                |name: &&str| matches!(found.strip_prefix(name.as_bytes()), Some([] | [b'.', ..]));
            names.iter().any(is_match)
        })
    }

    /// A call's arguments, without those that are metadata.
    pub fn arguments(&self, call: Instruction) -> impl Iterator<Item = Operand> {
        self.operands(call).filter(|&operand| matches!(self.role(operand), Role::Argument(_)))
    }

    pub(crate) fn call_site(&self, call: Instruction) -> CallSite<'a> {
        let (tokens, mut site) = (self.tokens(call), CallSite::default());
        let Some(parts) = CallTokens::new(&tokens) else { return site };
        site.result.read(None, &tokens, parts.flags.end..parts.ty.start);
        for argument in tokens.split(parts.arguments.clone()) {
            let start = tokens.type_end(argument.start).unwrap_or(argument.end);
            let is_value = |&at: &usize| tokens.value_end(at) == Some(argument.end);
            let end = tokens.outermost(start..argument.end).find(is_value).unwrap_or(start);
            let mut attributes = Attributes::default();
            attributes.read(None, &tokens, start..end);
            site.arguments.push(attributes.sorted());
        }
        let after = parts.arguments.end + 1..parts.end;
        site.function.read(Some(self.module), &tokens, after.clone());
        site.function = site.function.sorted();
        let is_bundles = |&at: &usize| tokens.kind(at) == Kind::Open(Bracket::Square);
        if let Some(bundles) =
            tokens.outermost(after).find(is_bundles).and_then(|it| tokens.inside(it))
        {
            site.bundles = tokens.split(bundles).iter().map(|it| tokens.text(it.start)).collect();
        }
        site
    }

    /// Whether a call has an operand bundle, even one without inputs.
    pub fn has_bundles(&self, call: Instruction) -> bool {
        !self.call_site(call).bundles.is_empty()
    }

    /// Whether a call or the function that it names has one of these function attributes.
    pub fn has_call_attribute(&self, call: Instruction, names: &[&str]) -> bool {
        self.opcode(call).is_call()
            && (self.callee_symbol(call).is_some_and(|callee| callee.attributes.has_any(names))
                || self.call_site(call).function.has_any(names))
    }

    /// Whether a call may depend on which threads run it. LLVM knows that of an intrinsic for a
    /// GPU whatever its declaration says.
    pub(crate) fn may_be_convergent(&self, call: Instruction) -> bool {
        const FAMILIES: &[&str] =
            &["experimental.convergence", "amdgcn", "r600", "nvvm", "spv", "dx", "genx"];
        self.has_call_attribute(call, &["convergent"])
            || self.is_intrinsic(call, FAMILIES)
                && !self.has_call_attribute(call, &["speculatable"])
    }

    /// Its own declaration: linkage, attributes and attachments.
    pub fn symbol(&self) -> Option<&'a Symbol<'a>> {
        self.module.symbol(self.name)
    }

    /// The argument of one of its own attributes or attachments, such as `personality` or `!dbg`.
    pub fn attribute(&self, name: &str) -> Option<&'a [u8]> {
        self.symbol()?.attributes.get(name)
    }
}
