//! A module's functions together: who calls whom, and inlining along those calls.

use super::graph::DirectedGraph;
use super::{FileRefusal, LeftAsIs, inline};
use crate::ir::{Function, Instruction, Module, Name, Opcode};
use crate::syntax::Kind;
use bstr::ByteSlice;
use rustc_hash::FxHashMap;

/// What the calls in a module say about one function.
#[derive(Clone, Copy)]
pub(super) struct CallFacts {
    /// A kernel that only the host calls, so that each of its pointers is a whole object.
    pub is_entry_point: bool,
    pub is_recursive: bool,
    pub may_run: bool,
}

/// The functions that a module defines, and the calls between them.
pub(super) struct ModuleFunctions<'a> {
    pub functions: Vec<Function<'a>>,
    indices: FxHashMap<Name<'a>, usize>,
    /// Whether each is named other than as a callee.
    is_address_taken: Vec<bool>,
    was_inlined: Vec<bool>,
}

fn is_kernel(function: &Function) -> bool {
    function.attribute("spir_kernel").is_some() || function.attribute("cc") == Some(b"76")
}

impl<'a> ModuleFunctions<'a> {
    pub fn new(module: &Module<'a>, functions: Vec<Function<'a>>) -> Self {
        let indices =
            functions.iter().enumerate().map(|(index, it)| (Name::of(it.name()), index)).collect();
        let count = functions.len();
        let mut program = Self {
            functions,
            indices,
            is_address_taken: Vec::new(),
            was_inlined: vec![false; count],
        };
        // Each is named once by its definition, and once by each direct call.
        let mut mentions = vec![-1; count];
        for tokens in module.statements_with("@").filter(|tokens| tokens.kind(0) != Kind::Metadata)
        {
            let names = (0..tokens.len()).filter(|&at| tokens.kind(at) == Kind::Global);
            names
                .filter_map(|at| program.indices.get(&Name::of(tokens.text(at))))
                .for_each(|&index| mentions[index] += 1);
        }
        (0..count)
            .flat_map(|caller| program.calls(caller))
            .for_each(|(_, callee)| mentions[callee] -= 1);
        program.is_address_taken = mentions.into_iter().map(|others: i64| others > 0).collect();
        program
    }

    /// The calls in one function of functions that the module defines.
    fn calls(&self, caller: usize) -> Vec<(Instruction, usize)> {
        let function = &self.functions[caller];
        let callee =
            |call| Some((call, *self.indices.get(&Name::of(function.callee_name(call)?))?));
        function.instructions().filter_map(callee).collect()
    }

    fn direct_calls(&self) -> DirectedGraph {
        let callees = |caller| self.calls(caller).into_iter().map(|(_, callee)| callee).collect();
        DirectedGraph((0..self.functions.len()).map(callees).collect())
    }

    /// Inlines each function that converts pointers, callees first, and adds at most `budget` instructions.
    pub fn inline(
        &mut self,
        mut budget: usize,
        skipped: &mut Vec<LeftAsIs>,
    ) -> Result<(), FileRefusal> {
        let graph = self.direct_calls();
        let is_recursive = graph.cyclic();
        // For each function that should be inlined, its size or why it cannot be.
        let mut verdicts: Vec<Option<Result<usize, &str>>> = vec![None; self.functions.len()];
        for index in graph.post_order() {
            // The last call first, so that splitting a block moves each instruction once.
            for (call, callee) in self.calls(index).into_iter().rev() {
                let Some(verdict) = verdicts[callee] else { continue };
                let Ok([caller, body]) = self.functions.get_disjoint_mut([index, callee]) else {
                    continue;
                };
                let offset = caller.span(call).start;
                match verdict.and_then(|size| {
                    inline::site_obstacle(caller, call, body).map_or(Ok(size), Err)
                }) {
                    Ok(size) => {
                        let message =
                            "inlining would add more instructions than `growth-limit` allows";
                        budget =
                            budget.checked_sub(size).ok_or(FileRefusal::new(offset, message))?;
                        inline::inline(caller, call, body);
                        self.was_inlined[callee] = true;
                    }
                    Err(reason) => skipped.push(LeftAsIs::call(
                        offset,
                        format!("`{}` is not inlined: {reason}", body.name().as_bstr()),
                    )),
                }
            }
            let function = &self.functions[index];
            let converts = |it| {
                matches!(
                    function.opcode(it),
                    Opcode::PtrToInt | Opcode::PtrToAddr | Opcode::IntToPtr
                )
            };
            if !is_kernel(function) && function.instructions().any(converts) {
                let obstacle = is_recursive[index]
                    .then_some("it is recursive")
                    .or_else(|| inline::body_obstacle(function));
                verdicts[index] = Some(obstacle.map_or(Ok(function.instructions().count()), Err));
            }
        }
        Ok(())
    }

    /// The facts about each function, by its index.
    pub fn call_facts(&self) -> Vec<CallFacts> {
        let (mut graph, count) = (self.direct_calls(), self.functions.len());
        let mut is_called = self.is_address_taken.clone();
        graph.0.iter().flatten().for_each(|&callee| is_called[callee] = true);
        // One more node stands for whatever an indirect call may reach.
        for (function, callees) in self.functions.iter().zip(&mut graph.0) {
            let is_indirect =
                |it| function.opcode(it).is_call() && function.callee_symbol(it).is_none();
            callees.extend(function.instructions().any(is_indirect).then_some(count));
        }
        graph.0.push((0..count).filter(|&index| self.is_address_taken[index]).collect());
        // Without a kernel, any function may be where the program starts.
        let has_kernel = self.functions.iter().any(is_kernel);
        let is_root = |&index: &usize| {
            if has_kernel { is_kernel(&self.functions[index]) } else { !self.was_inlined[index] }
        };
        let (is_recursive, may_run) =
            (graph.cyclic(), graph.reach((0..count).filter(is_root).chain([count])));
        let call_facts = |(index, function): (usize, &Function)| CallFacts {
            is_entry_point: is_kernel(function) && !is_called[index],
            is_recursive: is_recursive[index],
            may_run: may_run[index],
        };
        self.functions.iter().enumerate().map(call_facts).collect()
    }
}
