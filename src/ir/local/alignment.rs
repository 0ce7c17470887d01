//! How well a pointer is aligned, from the object it points into and the offsets on the way.

use crate::ir::{Function, Opcode, Symbol, SymbolKind, Value};
use crate::syntax::contains;
use rustc_hash::FxHashMap;

/// The widest alignment that every release of LLVM accepts.
const WIDEST: u64 = 1 << 29;

/// The alignment in bytes that a pointer is known to have; 1 if nothing is known.
pub fn known_alignment<'a>(function: &Function<'a>, pointer: Value<'a>) -> u64 {
    Alignments::default().known(function, pointer)
}

/// Widens the `alloca` or global that `pointer` points into, where that is allowed and gives the
/// pointer the alignment `wanted`. Returns the alignment that it has then.
pub fn enforce_alignment<'a>(function: &mut Function<'a>, pointer: Value<'a>, wanted: u64) -> u64 {
    Alignments::default().enforce(function, pointer, wanted)
}

/// A pointer as an object, a constant offset, and any multiple of a power of two.
#[derive(Clone, Copy)]
struct Position<'a> {
    object: Value<'a>,
    offset: u64,
    step: u64,
}

impl Position<'_> {
    /// The alignment that it would have in an object that is aligned as widely as can be.
    fn best(self) -> u64 {
        1 << (self.offset | self.step).trailing_zeros()
    }
}

/// Answers for many pointers of one function, in linear time.
#[derive(Default)]
pub(crate) struct Alignments<'a>(FxHashMap<Value<'a>, Position<'a>>);

impl<'a> Alignments<'a> {
    fn position(&mut self, function: &Function<'a>, pointer: Value<'a>) -> Position<'a> {
        let (mut path, mut current) = (Vec::new(), pointer);
        // Each value is its own object until more is known, which also ends a cycle in dead code.
        while !self.0.contains_key(&current) {
            self.0.insert(current, Position { object: current, offset: 0, step: WIDEST });
            let step = function.operation(current).and_then(|operation| match operation.opcode {
                Opcode::BitCast => Some((operation.operands[0].1, Default::default())),
                Opcode::GetElementPtr if !function.module().leaves_layout_open() => {
                    Some((operation.operands[0].1, function.module().offset(&operation)?))
                }
                _ => None,
            });
            let Some((source, offset)) = step else { break };
            path.push((std::mem::replace(&mut current, source), offset));
        }
        let mut position = self.0[&current];
        for (value, offset) in path.into_iter().rev() {
            position.offset = position.offset.wrapping_add(offset.constant);
            position.step =
                offset.scaled.iter().fold(position.step, |step, (_, stride)| step | stride);
            self.0.insert(value, position);
        }
        position
    }

    pub fn known(&mut self, function: &Function<'a>, pointer: Value<'a>) -> u64 {
        let position = self.position(function, pointer);
        position.best().min(of_object(function, position.object).unwrap_or(1))
    }

    pub fn enforce(&mut self, function: &mut Function<'a>, pointer: Value<'a>, wanted: u64) -> u64 {
        let (position, known) = (self.position(function, pointer), self.known(function, pointer));
        if known >= wanted
            || position.best() < wanted
            || of_object(function, position.object).is_none()
        {
            return known;
        }
        let stack = function.module().data_layout().stack_alignment;
        if let Some(alloca) = function.defined_by(position.object, Opcode::Alloca)
            && stack.is_none_or(|natural| wanted <= natural)
            && !function.has_keyword(alloca, "inalloca")
        {
            function.set_alignment(alloca, wanted);
        } else if let Some(variable) =
            variable(function, position.object).filter(|it| may_widen(function, it))
        {
            function.align_variable(variable.span, wanted);
        } else {
            return known;
        }
        wanted
    }
}

fn variable<'a>(function: &Function<'a>, object: Value<'a>) -> Option<&'a Symbol<'a>> {
    function.module().symbol(object.constant()?).filter(|it| it.kind == SymbolKind::Variable)
}

/// The alignment that an object declares or, where the data layout is certain, has by its type.
fn of_object<'a>(function: &Function<'a>, object: Value<'a>) -> Option<u64> {
    let module = function.module();
    let layout = |ty| module.layout(ty).filter(|_| !module.leaves_layout_open());
    let alignment = match object {
        Value::Parameter(parameter) => {
            function.symbol()?.parameters.get(parameter.index())?.alignment()
        }
        Value::Instruction(_) => {
            let alloca = function.defined_by(object, Opcode::Alloca)?;
            function
                .alignment(alloca)
                .or_else(|| Some(layout(function.written_type(alloca))?.preferred_alignment))
        }
        _ => {
            let variable = variable(function, object)?;
            variable.attributes.alignment().or_else(|| {
                let layout = layout(variable.ty)?;
                // LLVM gives a large variable 16 bytes, which writing a smaller number would undo.
                let preferred =
                    layout.preferred_alignment.max(if layout.bits > 128 { 16 } else { 1 });
                Some(if is_strong(variable) { preferred } else { layout.alignment })
            })
        }
    };
    alignment.filter(|bytes| bytes.is_power_of_two())
}

/// Whether the linker takes this very definition.
fn is_strong(variable: &Symbol) -> bool {
    let is_shared = variable.attributes.has_any(&[
        "weak_odr",
        "linkonce_odr",
        "available_externally",
        "appending",
    ]);
    variable.is_definition && !variable.is_interposable() && !is_shared
}

/// A section may be packed on purpose, and on ELF a program may hold its own copy of the variable.
fn may_widen(function: &Function, variable: &Symbol) -> bool {
    let triple = function.module().triple();
    let is_elf = contains(triple, "elf")
        || !["apple", "darwin", "windows", "win32"].iter().any(|it| contains(triple, it));
    is_strong(variable)
        && !variable.attributes.has_any(&[
            "section",
            "thread_local",
            "\"toc-data\"",
            "sanitize_memtag",
        ])
        && (!is_elf
            || variable.is_local()
            || variable.attributes.has_any(&["dso_local", "hidden", "protected"]))
}
