//! To a proof, a scalable vector is one opaque lane. These few rules see through what vectorisers
//! write in several ways.

use super::{Executor, Lane};
use crate::behaviour::form::LoweredInstruction;
use crate::semantics::ScalarType;

impl<'g> Executor<'g, '_> {
    pub fn splat(&mut self, element: Lane<'g>) -> Lane<'g> {
        if element == Lane::of(element.bits.like(0)) {
            return Lane::of(self.graph.number(64, 0));
        }
        let name = format!("splat of {} bits", element.bits.width);
        let vector = Lane::of(self.digest(&name, &[element])).poison_if(element.poison);
        self.first_lanes.insert(vector, element);
        vector
    }

    fn first_lane(&mut self, vector: Lane<'g>, ty: ScalarType) -> Lane<'g> {
        if let Some(&known) = self.first_lanes.get(&vector) {
            return known;
        }
        let digest = self.digest("first lane", &[vector]);
        let unknown = |name| self.environment.unknown_condition(name, &[digest]);
        let poison = unknown("is poison") | vector.poison & unknown("is the lane with poison");
        self.results_of(digest, &[ty])[0].poison_if(poison)
    }

    /// The result of an operation on scalable vectors, where a rule gives it.
    pub fn on_scalable_vectors(
        &mut self,
        instruction: &LoweredInstruction,
        operands: &[Lane<'g>],
    ) -> Option<Lane<'g>> {
        let (ty, zero) =
            (instruction.operands.first()?.ty.element?, Lane::of(self.graph.number(64, 0)));
        match (instruction.name.as_str(), operands) {
            ("add" | "sub" | "or" | "xor", &[kept, other]) if other == zero => Some(kept),
            ("add" | "or" | "xor", &[other, kept]) if other == zero => Some(kept),
            ("mul", &[kept, other])
                if other == self.splat(Lane::of(self.graph.number(ty.width(), 1))) =>
            {
                Some(kept)
            }
            ("extractelement", &[vector, index]) if index == zero => {
                Some(self.first_lane(vector, ty))
            }
            ("shufflevector", &[vector, _, mask]) if mask == zero => {
                let first = self.first_lane(vector, ty);
                Some(self.splat(first))
            }
            _ => None,
        }
    }

    /// Remembers the first lane of a scalable vector that an operation has given, if it can be told.
    pub fn note_first_lane(
        &mut self,
        instruction: &LoweredInstruction,
        operands: &[Lane<'g>],
        result: &[Lane<'g>],
    ) {
        let (&[vector], Some(ty)) = (result, instruction.ty.element) else { return };
        let first = match (instruction.name.as_str(), operands) {
            ("insertelement", &[_, element, index]) if index == Lane::of(index.bits.like(0)) => {
                Some(element)
            }
            (name @ ("and" | "or" | "xor"), &[a, b]) => {
                let lanes = [a, b].map(|operand| self.first_lane(operand, ty));
                self.compute_lane(name, instruction.flags, &lanes, [ty; 2])
            }
            _ => None,
        };
        self.first_lanes.extend(first.map(|first| (vector, first)));
    }
}
