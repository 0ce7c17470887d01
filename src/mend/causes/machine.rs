//! The modifiers of machine IR: flags of instructions, of registers and of memory operands.

use bstr::ByteSlice;

use super::Owner;
use super::line::{DividedLine, OutputLine};
use crate::syntax::Kind;
use crate::syntax::vocabulary::{is_among, is_flag};

const INSTRUCTION_FLAGS: &[&str] =
    &["frame-setup", "frame-destroy", "nofpexcept", "nomerge", "unpredictable", "noconvergent"];
const REGISTER_FLAGS: &[&str] =
    &["killed", "dead", "renamable", "undef", "internal", "early-clobber", "debug-use"];
const MEMORY_FLAGS: &[&str] = &["volatile", "non-temporal", "dereferenceable", "invariant"];

pub(super) fn divide(line: &OutputLine) -> DividedLine {
    let mut divided = DividedLine::default();
    // The lines of YAML around the instructions start with a key.
    let opcode = line.opcode().filter(|_| line.kind(0) != Kind::Label && !line.is(0, "-"));
    let mut index = 0;
    while index < line.len() {
        let head = index + usize::from(line.kind(index) == Kind::Comma);
        let (text, start) = (line.text(index), index);
        index += 1;
        let Some(opcode) = opcode else {
            divided.core.push(start);
            continue;
        };
        if let Some(register) = implicit_register(line, head) {
            let modifier = divided.add(line, Owner::MachineOperand, head..register + 1);
            modifier.key = [line.text(head), b" ", line.text(register)].concat();
            modifier.name = modifier.key.to_str_lossy().into_owned();
            modifier.is_certain = false;
            index = register + 1;
        } else if start < opcode && (is_flag(text) || is_among(text, INSTRUCTION_FLAGS)) {
            divided.add(line, Owner::operation(line.text(opcode)), start..index);
        } else if is_among(text, REGISTER_FLAGS) && precedes_a_register(line, start) {
            divided.add(line, Owner::MachineOperand, start..index);
        } else if is_among(text, MEMORY_FLAGS) {
            divided.add(line, Owner::MemoryOperand, start..index);
        } else {
            divided.core.push(start);
        }
    }
    divided
}

/// The index of the physical register of the implicit operand that starts at `start`, if one does.
fn implicit_register(line: &OutputLine, start: usize) -> Option<usize> {
    if !is_among(line.text(start), &["implicit", "implicit-def"]) {
        return None;
    }
    Some(after_register_flags(line, start + 1)).filter(|&it| line.kind(it) == Kind::Comdat)
}

fn precedes_a_register(line: &OutputLine, flag: usize) -> bool {
    matches!(line.kind(after_register_flags(line, flag)), Kind::Local | Kind::Comdat)
}

fn after_register_flags(line: &OutputLine, start: usize) -> usize {
    start + (start..line.len()).take_while(|&it| is_among(line.text(it), REGISTER_FLAGS)).count()
}
