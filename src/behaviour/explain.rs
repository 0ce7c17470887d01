//! A counterexample in words.

use super::counterexample::Divergence;
use super::execute::{Environment, Executor, Lane, Location, ObservedEffect, object};
use super::form::{InstructionKind, TypedOperand};
use super::inputs::{ChosenValue, usual_offset};
use crate::semantics::{Number, ScalarType};
use serde::{Deserialize, Serialize};

/// Of a longer list, only so many items are shown.
const MOST_SHOWN: usize = 16;

/// An input on which the two functions are both defined, and do something else.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Counterexample {
    /// Such as `%a = 7`.
    pub arguments: Vec<String>,
    /// What loads find in memory and what calls return, such as `i32 at %p + 4 = 1`.
    pub memory: Vec<String>,
    /// What the old function does, such as `returns 0`.
    pub old: String,
    pub new: String,
}

impl Counterexample {
    pub fn lines(&self) -> Vec<String> {
        let given = [("with", &self.arguments), ("where", &self.memory)]
            .into_iter()
            .filter(|it| !it.1.is_empty());
        let given = given.map(|(word, items)| format!("{word} {}", items.join(", ")));
        given
            .chain([format!("the old one {}", self.old), format!("the new one {}", self.new)])
            .collect()
    }
}

fn shortened(mut items: Vec<String>) -> Vec<String> {
    if items.len() > MOST_SHOWN {
        items.splice(MOST_SHOWN.., ["...".to_owned()]);
    }
    items
}

pub(super) struct RunDescriber<'g, 'e> {
    pub environment: &'e Environment<'g>,
    /// The old function and the new one, after their runs.
    pub runs: [&'e Executor<'g, 'e>; 2],
}

impl<'g> RunDescriber<'g, '_> {
    pub fn counterexample(&self, divergence: Divergence<'g>) -> Counterexample {
        let (run, graph) = (self.runs[0], self.environment.graph);
        let parameters =
            run.function.parameters.iter().zip(&run.function.parameter_names).enumerate();
        let argument = |(index, (parameter, name)): (usize, (&TypedOperand, &String))| {
            let value = self.value(run.argument(index), &parameter.ty.lanes);
            (value != *name).then(|| format!("{name} = {value}"))
        };
        let (loaded, results) =
            self.environment.inputs.as_ref().map_or_else(Default::default, |inputs| {
                (inputs.borrow().loaded.clone(), inputs.borrow().results.clone())
            });
        let chosen = |ty: ScalarType, (bits, object): ChosenValue| {
            self.lane(
                Lane {
                    object: graph.number(16, object),
                    ..Lane::of(graph.constant(ty.width(), bits))
                },
                ty,
            )
        };
        let loaded = loaded.into_iter().map(|((object, offset), ty, value)| {
            format!("{} holds {}", self.place(object, offset), chosen(ty, value))
        });
        let results = results.into_iter().filter_map(|(index, ty, value)| {
            Some(format!(
                "{} returns {}",
                run.effects.get(index as usize)?.instruction?.name,
                chosen(ty, value)
            ))
        });
        let [old, new] = self.runs.map(|run| match divergence {
            Divergence::Effect(0) => self.effect(&run.effects[0]),
            Divergence::Effect(index) => {
                format!("{}, after {index} other effects", self.effect(&run.effects[index]))
                    .replace("1 other effects", "1 other effect")
            }
            Divergence::Memory(index, at) => format!(
                "{} {}",
                self.effect(&run.effects[index]),
                self.bytes(&run.effects[index], at)
            ),
        });
        let arguments = shortened(parameters.filter_map(argument).collect());
        Counterexample { arguments, memory: shortened(loaded.chain(results).collect()), old, new }
    }

    fn effect(&self, effect: &ObservedEffect<'g>) -> String {
        let Some(instruction) = effect.instruction else { return String::new() };
        let values = effect.operands.values().zip(&instruction.operands);
        let mut values: Vec<_> =
            values.map(|(lanes, operand)| self.value(lanes, &operand.ty.lanes)).collect();
        match (&instruction.kind, &values[..]) {
            (InstructionKind::Access { .. }, [pointer]) => {
                format!("does a volatile load from {pointer}")
            }
            (InstructionKind::Access { .. }, [value, pointer]) => {
                format!("does a volatile store of {value} to {pointer}")
            }
            (InstructionKind::Return, []) => "returns".to_owned(),
            (InstructionKind::Return, [value]) => format!("returns {value}"),
            _ => format!("calls {}({})", values.pop().unwrap_or_default(), values.join(", ")),
        }
    }

    /// The bytes from `at` on, as far as either function wrote them.
    fn bytes(&self, effect: &ObservedEffect<'g>, at: Location<'g>) -> String {
        let index = effect.index.small().unwrap_or_default() as usize;
        let is_written = |at: &Location<'g>| {
            self.runs.iter().any(|run| run.effects[index].memory.written().any(|it| it == *at))
        };
        let byte = |at| match effect.memory.read(self.environment, at) {
            byte if byte.is_undefined().is_zero() => {
                format!("{:02x}", byte.bits.small().unwrap_or_default())
            }
            _ => "??".to_owned(),
        };
        let bytes: Vec<_> =
            (0..8).map(|distance| at.plus(distance)).take_while(is_written).map(byte).collect();
        let [object, offset] = [at.object, at.offset].map(|it| it.small().unwrap_or_default());
        format!("with the bytes {} at {}", bytes.join(" "), self.place(object, offset))
    }

    fn value(&self, lanes: &[Lane<'g>], types: &[ScalarType]) -> String {
        let shown =
            shortened(lanes.iter().zip(types).map(|(&lane, &ty)| self.lane(lane, ty)).collect());
        if let [only] = &shown[..] { only.clone() } else { format!("<{}>", shown.join(", ")) }
    }

    fn lane(&self, lane: Lane<'g>, ty: ScalarType) -> String {
        if !lane.is_undefined().is_zero() {
            return if lane.poison.is_zero() { "undef" } else { "poison" }.to_owned();
        } else if !ty.is_pointer() {
            return Number { ty, bits: lane.bits.value().unwrap_or_default() }.text();
        }
        let at = self.runs[0].location(lane, ty);
        self.place(at.object.small().unwrap_or_default(), at.offset.small().unwrap_or_default())
    }

    /// Names a byte after the first argument that points into its object, or after the object.
    fn place(&self, id: u64, offset: u64) -> String {
        let (run, object) = (self.runs[0], self.environment.graph.number(16, id));
        let mut parameters = run.function.parameters.iter().enumerate();
        let argument = parameters.find_map(|(index, parameter)| {
            match (run.argument(index), &parameter.ty.lanes[..]) {
                (&[lane], &[ty]) if lane.object == object && id != object::NULL => Some((
                    run.function.parameter_names[index].clone(),
                    run.location(lane, ty).offset.small()?,
                )),
                _ => None,
            }
        });
        let global =
            self.runs.iter().find_map(|run| Some((run.global_at(object)?.name.clone(), 0)));
        let (name, start) = argument.or(global).unwrap_or_else(|| match id {
            ..=object::NULL => ("null".to_owned(), 0),
            object::SHARED..object::ALLOCATED | object::PRIVATE.. => {
                (format!("alloca{}", id % 0x800), 0)
            }
            _ => {
                let usual =
                    [64, 32, 16].map(usual_offset).into_iter().find(|usual| offset > usual / 2);
                (format!("object{}", id % 0x800), usual.unwrap_or(0))
            }
        });
        match offset.wrapping_sub(start).cast_signed() {
            0 => name,
            distance => format!("{name}{distance:+}"),
        }
    }
}
