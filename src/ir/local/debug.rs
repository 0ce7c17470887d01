//! The intrinsics and records that tie a source variable to a value, read and written alike.

use crate::ir::{Function, Instruction, Opcode, Operand, Role, Typed, Value, list};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DebugKind {
    /// The variable has this value from here on.
    Value,
    /// The variable lives at this address.
    Declare,
    /// The variable lives at this address from here on.
    Address,
    /// A value, with the store that assigned it.
    Assign,
}

/// A debug intrinsic or record.
#[derive(Clone, Debug)]
pub(crate) struct DebugUser<'a> {
    pub instruction: Instruction,
    pub kind: DebugKind,
    /// One, or those of a `!DIArgList`.
    pub values: Vec<Operand>,
    pub variable: &'a [u8],
    /// The operations of its `!DIExpression`, and the operand that holds it.
    pub expression: Vec<&'a [u8]>,
    expression_operand: Operand,
}

pub(super) const FRAGMENT: &[u8] = b"DW_OP_LLVM_fragment";

impl<'a> DebugUser<'a> {
    pub fn read(function: &Function<'a>, instruction: Instruction) -> Option<Self> {
        let name = match function.opcode(instruction) {
            Opcode::DebugRecord => function.tokens(instruction).text(0).strip_prefix(b"#dbg_"),
            _ => function.intrinsic(instruction)?.strip_prefix(b"dbg."),
        };
        let kind = match name? {
            b"value" => DebugKind::Value,
            b"declare" => DebugKind::Declare,
            b"addr" => DebugKind::Address,
            b"assign" => DebugKind::Assign,
            _ => return None,
        };
        let metadata = function
            .operands(instruction)
            .filter(|&it| matches!(function.role(it), Role::Metadata(_)));
        let (values, rest): (Vec<_>, Vec<_>) =
            metadata.partition(|&it| function.role(it) == Role::Metadata(0));
        let &[variable, expression_operand, ..] = &rest[..] else { return None };
        let variable = function.value(variable).constant()?;
        let expression =
            function.module().metadata_items(function.value(expression_operand).constant()?);
        Some(Self { instruction, kind, values, variable, expression, expression_operand })
    }

    pub fn is_address(&self) -> bool {
        matches!(self.kind, DebugKind::Declare | DebugKind::Address)
    }

    /// Its value, unless it has several or none.
    pub fn only_value(&self, function: &Function<'a>) -> Option<Typed<'a>> {
        let &[only] = &self.values[..] else { return None };
        let is_listed = self.expression.contains(&&b"DW_OP_LLVM_arg"[..]);
        (!is_listed).then(|| (function.operand_type(only), function.value(only)))
    }

    /// Where in the expression the part of the variable is named, or else its end.
    pub fn fragment_start(&self) -> usize {
        self.expression.iter().position(|it| *it == FRAGMENT).unwrap_or(self.expression.len())
    }

    /// Writes `expression`, and puts `new` wherever `old` stands among its values.
    pub fn update(
        self,
        function: &mut Function<'a>,
        old: Value<'a>,
        new: Typed<'a>,
        expression: &[&[u8]],
    ) {
        if expression != self.expression {
            let written = function.module().keep(&spell_expression(expression));
            function.set_operand(self.expression_operand, Value::Constant(written));
        }
        let mut places = self.values;
        places.retain(|&operand| function.value(operand) == old);
        function.retype_operands(&places, new);
    }

    /// Adds a debug value for the same variable before `next`, as a record if this is one.
    pub fn add_value(
        &self,
        function: &mut Function<'a>,
        next: Instruction,
        (ty, value): Typed<'a>,
        expression: &[&[u8]],
        location: &[u8],
    ) -> Instruction {
        let parts = [text![ty, " ", value], text![self.variable], spell_expression(expression)];
        if function.opcode(self.instruction) == Opcode::DebugRecord {
            return function.insert_before(
                next,
                "",
                text!["#dbg_value(", list(parts), ", ", location, ")"],
            );
        }
        const NAME: &[u8] = b"@llvm.dbg.value";
        let mut arguments = parts.map(|part| text!["metadata ", part]).to_vec();
        // Up to LLVM 5 there was an offset too.
        if function.module().symbol(NAME).is_some_and(|declared| declared.parameters.len() == 4) {
            arguments.insert(1, text!["i64 0"]);
        }
        function.declare(b"void", NAME, b"metadata, metadata, metadata");
        function.insert_before(
            next,
            "",
            text!["call void ", NAME, "(", list(arguments), "), !dbg ", location],
        )
    }
}

fn spell_expression(operations: &[&[u8]]) -> Vec<u8> {
    text!["!DIExpression(", list(operations), ")"]
}

/// The debug intrinsics and records that name `value`, each once.
pub fn debug_users<'a>(function: &Function<'a>, value: Value<'a>) -> Vec<Instruction> {
    let mut users: Vec<_> = function.mentions(value).iter().map(|&it| function.user(it)).collect();
    users.retain(|&user| function.is_debug(user));
    users.sort_unstable();
    users.dedup();
    users
}

pub(super) fn read_users<'a>(function: &Function<'a>, value: Value<'a>) -> Vec<DebugUser<'a>> {
    debug_users(function, value)
        .into_iter()
        .filter_map(|it| DebugUser::read(function, it))
        .collect()
}

/// Those of the [`debug_users`] that say that a variable lives at the address `value`.
pub fn debug_declares<'a>(function: &Function<'a>, value: Value<'a>) -> Vec<Instruction> {
    let users = read_users(function, value).into_iter();
    users.filter(DebugUser::is_address).map(|user| user.instruction).collect()
}

/// Those of the [`debug_users`] that compute a variable's value from `value`.
pub fn debug_values<'a>(function: &Function<'a>, value: Value<'a>) -> Vec<Instruction> {
    let users = read_users(function, value).into_iter();
    users.filter(|user| !user.is_address()).map(|user| user.instruction).collect()
}
