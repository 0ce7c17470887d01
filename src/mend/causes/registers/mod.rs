//! Shows that other registers in a function of assembly change nothing.
//!
//! The old and the new function are walked side by side, along every path. At each point, some old
//! registers are known to hold what some new ones hold. Every operand that is read must be such a
//! pair, and so must each register, with itself, that a callee or the caller may read.
//!
//! Doubt counts against the renaming: an operand is read unless it is known to be overwritten, and
//! an unknown instruction reads all registers.

mod aarch64;
mod convention;
mod riscv;
mod x86;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::line::OutputLine;
use super::{Explainer, assembly, own_key};
use crate::mend::compare::{Class, bare};
use crate::syntax::{Kind, number};
pub(super) use convention::TestModule;
use convention::{Convention, RegisterSet, Target};

/// How many registers a target may have. Its vector or floating-point registers start at [`VECTORS`].
const REGISTERS: usize = 96;
const VECTORS: u8 = 32;
const WHOLE: u8 = u8::MAX;

/// A register as an operand names it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct RegisterView {
    number: u8,
    /// How many of its low bytes the name reaches.
    bytes: u8,
    /// Tells views of the same size apart, such as `%ah` and `%ax`.
    form: u8,
}

/// Where the walk goes after an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ControlFlow {
    Continues,
    /// To a label of the function, or else to another function.
    Jumps {
        is_conditional: bool,
    },
    Calls,
    Returns,
    /// To an address that is computed, which rules out the proof.
    Escapes,
    /// The instruction may have implicit operands.
    Unknown,
}

/// What a target knows of an instruction.
struct RegisterEffect {
    flow: ControlFlow,
    /// The indices of the words that it overwrites without reading, each with how many bytes that defines.
    written: Vec<(usize, u8)>,
    /// The indices of words that it does not read, as in `xor %eax, %eax`.
    ignored: Vec<usize>,
    /// Whether the encoding ties its operands to particular registers.
    has_fixed_operands: bool,
}

impl RegisterEffect {
    fn new(flow: ControlFlow) -> Self {
        Self { flow, written: Vec::new(), ignored: Vec::new(), has_fixed_operands: false }
    }

    fn writing(written: Vec<(usize, u8)>) -> Self {
        Self { written, ..Self::new(ControlFlow::Continues) }
    }
}

/// An old instruction and its counterpart.
struct InstructionPair {
    flow: ControlFlow,
    /// The old and the new register of each operand, with the bytes that it reads or defines.
    reads: Vec<(u8, u8, u8)>,
    writes: Vec<(u8, u8, u8)>,
    /// The label that it names, if it is one of the function's.
    label: Option<Vec<u8>>,
    /// Whether what it calls is known to follow the calling convention.
    has_usual_callee: bool,
}

/// For each old register, the new one that holds the same, and in how many low bytes.
#[derive(Clone, PartialEq)]
struct EqualRegisters([Option<(u8, u8)>; REGISTERS]);

/// Which new registers have taken the place of each old one, in a function where that is harmless.
pub(in crate::mend) struct RegisterRenaming {
    target: Target,
    /// By the names of virtual registers, or else by numbers.
    names: BTreeMap<Vec<u8>, Vec<u8>>,
    numbers: BTreeSet<(u8, u8)>,
}

impl RegisterRenaming {
    /// For an old section of which every line has its counterpart.
    pub(super) fn prove(
        explainer: &Explainer,
        section: usize,
        module: &TestModule,
    ) -> Option<Self> {
        let (comparison, target) = (&explainer.comparison, module.target?);
        let function = &comparison.old.sections[section];
        let mut renaming = Self { target, names: BTreeMap::new(), numbers: BTreeSet::new() };
        let mut lines = Vec::new();
        for line in comparison.old.essential(function.lines.clone()) {
            let old = OutputLine::new(&comparison.old, line);
            let new = OutputLine::new(&comparison.new, comparison.partner(line)?);
            lines.push((register_words(explainer, &old, &new)?, old, new));
        }
        if target == Target::Ptx {
            let names = lines.iter().flat_map(|(words, old, new)| {
                words.iter().map(|&(from, to)| (old.text(from), new.text(to)))
            });
            renaming.names = virtual_renaming(names)?;
            return Some(renaming);
        }

        let convention = module.convention_of(&function.name)?;
        let (mut code, mut labels, mut remarks) = (Vec::new(), FxHashMap::default(), Vec::new());
        for (words, old, new) in &lines {
            if old.class(0) == Some(Class::Result) {
                labels.insert(bare(old.text(0)), code.len());
            }
            let comment = assembly::comment_start(old);
            let (operands, rest) = words.split_at(words.partition_point(|it| it.0 < comment));
            remarks.extend(rest.iter().map(|&(from, to)| (old.text(from), new.text(to))));
            if assembly::is_instruction(old) {
                code.push(pair_instruction(module, &convention, [old, new], operands)?);
            } else if operands.iter().any(|&(from, to)| old.text(from) != new.text(to)) {
                return None;
            }
        }
        let operands = code.iter().flat_map(|it| it.reads.iter().chain(&it.writes));
        renaming.numbers = operands.map(|&(old, new, _)| (old, new)).collect();
        // A comment such as `# xmm0 = mem[0]` reads nothing, but must follow the code.
        let follows = |(old, new): (&[u8], &[u8])| {
            old == new || renaming.new_names(old).iter().any(|name| name == new)
        };
        (remarks.into_iter().all(follows) && is_harmless(&code, &labels, &convention))
            .then_some(renaming)
    }

    /// What the register `name` is called now, with the same sigil and width. It may be several.
    pub fn new_names(&self, name: &[u8]) -> Vec<Vec<u8>> {
        if let Some(new) = self.names.get(name) {
            return vec![new.clone()];
        }
        let Some(view) = self.target.register(name) else { return Vec::new() };
        let pairs = self.numbers.range((view.number, 0)..=(view.number, u8::MAX));
        pairs
            .filter_map(|&(_, number)| self.target.renamed(name, RegisterView { number, ..view }))
            .collect()
    }

    /// Texts of which a regex for one of the renamed registers probably has one.
    pub fn old_stems(&self) -> Vec<Vec<u8>> {
        let names =
            self.names.iter().filter(|(old, new)| old != new).map(|(old, _)| old[1..].to_vec());
        let numbers = self.numbers.iter().filter(|(old, new)| old != new);
        names.chain(numbers.flat_map(|&(old, _)| self.target.stems(old))).collect()
    }
}

/// The indices of the registers of two lines, if the lines are otherwise the same instruction.
fn register_words(
    explainer: &Explainer,
    old: &OutputLine,
    new: &OutputLine,
) -> Option<Vec<(usize, usize)>> {
    let (from, to) = (assembly::divide(old).core, assembly::divide(new).core);
    let is_same = |(&from, &to): (&usize, &usize)| {
        explainer.key(old.number, &old.words[from]) == own_key(&new.words[to])
            || from == 0 && assembly::respelled_mnemonic(old.text(0), new.text(0)).is_some()
    };
    if from.len() != to.len() || !from.iter().zip(&to).all(is_same) {
        return None;
    }
    let words = from.into_iter().zip(to);
    Some(words.filter(|&(from, _)| old.class(from) == Some(Class::Register)).collect())
}

/// Virtual registers have no conventions, so any renaming is harmless that is one to one and keeps the class.
fn virtual_renaming<'a>(
    pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>,
) -> Option<BTreeMap<Vec<u8>, Vec<u8>>> {
    // Other names, such as `%envreg1`, belong to the machine.
    let class = |name: &[u8]| {
        ["%r", "%rs", "%rd", "%rq", "%f", "%fd", "%h", "%hh", "%p"]
            .iter()
            .position(|class| name.strip_prefix(class.as_bytes()).and_then(number).is_some())
    };
    let (mut forth, mut back) = (BTreeMap::new(), BTreeMap::new());
    for (old, new) in pairs {
        let is_free = old == new || class(old).is_some() && class(old) == class(new);
        if !is_free
            || *forth.entry(old).or_insert(new) != new
            || *back.entry(new).or_insert(old) != old
        {
            return None;
        }
    }
    Some(forth.into_iter().map(|(old, new)| (old.to_vec(), new.to_vec())).collect())
}

fn pair_instruction(
    module: &TestModule,
    convention: &Convention,
    [old, new]: [&OutputLine; 2],
    operands: &[(usize, usize)],
) -> Option<InstructionPair> {
    let target = module.target?;
    let [effect, new_effect] = [old, new].map(|line| target.effect(line));
    let (mut reads, mut writes) = (Vec::new(), Vec::new());
    for &(from, to) in operands {
        let is_same = old.text(from) == new.text(to);
        let views = target.register(old.text(from)).zip(target.register(new.text(to)));
        let Some((old_view, new_view)) = views else {
            if is_same {
                continue;
            }
            return None;
        };
        let is_pinned = [old_view, new_view].iter().any(|it| convention.pinned.contains(it.number));
        let may_differ =
            !is_pinned && !effect.has_fixed_operands && effect.flow != ControlFlow::Unknown;
        // What follows the number, as in `v0.4s`, says how the register is read.
        let is_renamed =
            || target.renamed(old.text(from), new_view).as_deref() == Some(new.text(to));
        let is_same_view = RegisterView { number: new_view.number, ..old_view } == new_view;
        if !(is_same || may_differ && is_same_view && is_renamed()) {
            return None;
        }
        let pair = |bytes| (old_view.number, new_view.number, bytes);
        match effect.written.iter().find(|(index, _)| *index == from) {
            Some(&(_, bytes)) if new_effect.written.contains(&(to, bytes)) => {
                writes.push(pair(bytes))
            }
            _ if effect.ignored.contains(&from) && new_effect.ignored.contains(&to) => {}
            _ => reads.push(pair(old_view.bytes)),
        }
    }
    let code = 1..assembly::comment_start(old);
    let label = code.clone().find(|&index| old.class(index) == Some(Class::Value));
    let symbol = code
        .rev()
        .find(|&it| old.kind(it) == Kind::Word && target.register(old.text(it)).is_none());
    Some(InstructionPair {
        flow: effect.flow,
        has_usual_callee: symbol.is_none_or(|index| module.has_function(old.text(index))),
        label: label.map(|index| old.text(index).to_vec()),
        reads,
        writes,
    })
}

/// Walks all paths until what is known at each label stays the same.
fn is_harmless(
    code: &[InstructionPair],
    labels: &FxHashMap<&[u8], usize>,
    convention: &Convention,
) -> bool {
    let mut known: Vec<Option<Box<EqualRegisters>>> = vec![None; code.len() + 1];
    let mut is_reached = vec![false; code.len()];
    let is_labelled: BTreeSet<usize> = labels.values().copied().collect();
    known[0] = Some(Box::new(EqualRegisters(std::array::from_fn(|it| Some((it as u8, WHOLE))))));
    let mut pending = BTreeSet::from([0]);
    while let Some(start) = pending.pop_first() {
        let mut equal = *known[start].clone().expect("a pending block has been entered");
        let mut enter = |block: usize, equal: &EqualRegisters| {
            let joined =
                known[block].as_ref().map_or(equal.clone(), |before| before.shared_with(equal));
            if known[block].as_deref() != Some(&joined) {
                known[block] = Some(Box::new(joined));
                pending.insert(block);
            }
        };
        for (index, instruction) in code.iter().enumerate().skip(start) {
            if index > start && is_labelled.contains(&index) {
                enter(index, &equal);
                break;
            }
            is_reached[index] = true;
            let block = instruction.label.as_ref().and_then(|label| labels.get(&label[..]));
            if !equal.step(instruction, block.is_some(), convention) {
                return false;
            }
            if let (ControlFlow::Jumps { .. }, Some(&block)) = (instruction.flow, block) {
                enter(block, &equal);
            }
            if matches!(
                instruction.flow,
                ControlFlow::Returns | ControlFlow::Jumps { is_conditional: false }
            ) {
                break;
            }
        }
    }
    // Code that no branch leads to, such as a landing pad, is entered in a way that we cannot follow.
    is_reached.into_iter().all(|is_reached| is_reached)
}

impl EqualRegisters {
    /// Takes in an instruction. Returns false if it may read something else than before.
    fn step(
        &mut self,
        instruction: &InstructionPair,
        names_a_label: bool,
        convention: &Convention,
    ) -> bool {
        let arguments = match instruction.has_usual_callee {
            true => convention.arguments,
            false => RegisterSet::ALL,
        };
        let read_unseen = match instruction.flow {
            ControlFlow::Continues => RegisterSet::default(),
            ControlFlow::Jumps { .. } if names_a_label => RegisterSet::default(),
            ControlFlow::Jumps { .. } => arguments | convention.saved,
            ControlFlow::Escapes => return false,
            // The label may be a subroutine, or a place that an unknown instruction branches to.
            ControlFlow::Calls | ControlFlow::Unknown if names_a_label => return false,
            ControlFlow::Calls => arguments,
            ControlFlow::Returns => convention.results | convention.saved,
            ControlFlow::Unknown => RegisterSet::ALL,
        };
        let bytes_read = |number: u8| match (instruction.flow, convention.narrow_result) {
            (ControlFlow::Returns, Some((result, bytes))) if result == number => bytes,
            _ => convention.bytes_of(number),
        };
        let unseen = read_unseen.members().map(|number| (number, number, bytes_read(number)));
        let holds = |(old, new, bytes): (u8, u8, u8)| {
            self.0[usize::from(old)].is_some_and(|(twin, valid)| twin == new && valid >= bytes)
        };
        if !instruction.reads.iter().copied().chain(unseen).all(holds) {
            return false;
        }
        for &(old, new, bytes) in &instruction.writes {
            let valid = self.0[usize::from(old)].filter(|it| it.0 == new).map_or(0, |it| it.1);
            self.forget(|_, twin| twin == new);
            self.0[usize::from(old)] = Some((new, valid.max(bytes)));
        }
        if instruction.flow == ControlFlow::Calls {
            let saved = convention.saved;
            self.forget(|old, new| old != new && !(saved.contains(old) && saved.contains(new)));
        }
        true
    }

    fn forget(&mut self, is_lost: impl Fn(u8, u8) -> bool) {
        for (old, twin) in self.0.iter_mut().enumerate() {
            twin.take_if(|(new, _)| is_lost(old as u8, *new));
        }
    }

    fn shared_with(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|old| match (self.0[old], other.0[old]) {
            (Some((new, bytes)), Some((other, its_bytes))) if new == other => {
                Some((new, bytes.min(its_bytes)))
            }
            _ => None,
        }))
    }
}

fn starts_with_any(word: &[u8], starts: &[&str]) -> bool {
    starts.iter().any(|start| word.starts_with(start.as_bytes()))
}

/// The letters of a name such as `v12.4s`, its number, and the rest.
fn split_numbered(name: &[u8]) -> Option<(&[u8], u8, &[u8])> {
    let start = name.iter().position(u8::is_ascii_digit)?;
    let end = start + name[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let number = u8::try_from(number(&name[start..end])?).ok().filter(|&it| it < 32)?;
    Some((&name[..start], number, &name[end..]))
}
