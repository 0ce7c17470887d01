//! Normal forms, so that most terms that are equal are also one node and need no solver.

use super::Operator::{self, *};
use super::{Bits, TermGraph};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// A longer sum, conjunction or disjunction stays nested, which keeps long chains linear.
const MOST_OPERANDS: usize = 24;

/// Another term for an operation of which some operand is no constant. None keeps it as it is.
pub(super) fn simplified<'g>(
    operator: &Operator,
    width: u32,
    operands: &[Bits<'g>],
) -> Option<Bits<'g>> {
    let (a, graph) = (operands[0], operands[0].graph);
    let b = *operands.get(1).unwrap_or(&a);
    let shift = b.small().filter(|&shift| shift < width.into()).map(|shift| shift as u32);
    let logarithm = || b.value().filter(|it| it.count_ones() == 1).map(|it| it.bits() - 1);
    Some(match operator {
        Not => a.operands_of(&Not)?[0],
        And | Or => junction(operator, operands),
        Xor if a == b => a.like(0),
        Xor if a.is_all_ones() => !b,
        Xor if b.is_all_ones() => !a,
        Xor if let Some(inner) = a.operands_of(&Not) => !(inner[0] ^ b),
        Xor if let Some(inner) = b.operands_of(&Not) => !(a ^ inner[0]),
        Xor => commuted(Xor, width, a, b),
        Add => sum(operands.iter().flat_map(|&operand| summands(operand)), a),
        Mul => product(a, b),
        UDiv => a.binary(LShr, a.like(logarithm()?)),
        URem if logarithm().is_some() => a & (b - b.like(1)),
        Shl | LShr | AShr if shift == Some(0) || a.is_zero() => a,
        Shl => a * a.like(1).binary(Shl, a.like(shift?.into())),
        LShr => a.extract(shift?, width - shift?).zero_resize(width),
        AShr => a.extract(shift?, width - shift?).sign_resize(width),
        Equal => equality(a, b),
        UnsignedLess | SignedLess => return ordering(operator, a, b),
        Select => return selection(a, b, operands[2]),
        Extract(low) => return extraction(a, *low, width),
        Concat => return concatenation(a, b),
        SignExtend if a.is_negative().is_zero() => a.zero_resize(width),
        SignExtend => a.operands_of(&SignExtend)?[0].sign_resize(width),
        Float(operation) if operation.commutes() => {
            graph.add_node(operator.clone(), width, &ordered(a, b))
        }
        _ => return None,
    })
}

fn ordered<'g>(a: Bits<'g>, b: Bits<'g>) -> [Bits<'g>; 2] {
    if a.id <= b.id { [a, b] } else { [b, a] }
}

fn commuted<'g>(operator: Operator, width: u32, a: Bits<'g>, b: Bits<'g>) -> Bits<'g> {
    a.graph.add_node(operator, width, &ordered(a, b))
}

/// The operands of `term` if it has this operator and not too many, and else the term alone.
fn members<'g>(term: Bits<'g>, operator: &Operator) -> Vec<Bits<'g>> {
    let operands = term.operands_of(operator).filter(|it| it.len() < MOST_OPERANDS);
    operands.unwrap_or_else(|| vec![term])
}

/// `and` or `or`, as a sorted set.
fn junction<'g>(operator: &Operator, operands: &[Bits<'g>]) -> Bits<'g> {
    let (zero, graph) = (operands[0].like(0), operands[0].graph);
    let (dual, neutral, absorbing) =
        if *operator == And { (Or, !zero, zero) } else { (And, zero, !zero) };
    let flat = operands.iter().flat_map(|&operand| members(operand, operator));
    let (constants, mut set): (Vec<_>, Vec<_>) = flat.partition(|it| it.value().is_some());
    let constant = constants.into_iter().fold(neutral, |all, it| all.binary(operator.clone(), it));
    set.extend(Some(constant).filter(|&constant| constant != neutral));
    set.sort_unstable_by_key(|term| term.id);
    set.dedup();
    let negates_others = |term: &Bits<'g>| {
        let negated = term.operands_of(&Not).map(|inner| members(inner[0], operator));
        negated.is_some_and(|negated| negated.iter().all(|it| set.contains(it)))
    };
    if constant == absorbing || set.iter().any(negates_others) {
        return absorbing;
    }
    let is_absorbed = |term: &Bits<'g>| {
        term.operands_of(&dual).is_some_and(|inner| inner.iter().any(|it| set.contains(it)))
    };
    let set: Vec<_> = set.iter().copied().filter(|term| !is_absorbed(term)).collect();
    match set[..] {
        [] => neutral,
        [only] => only,
        [a, b]
            if *operator == Or
                && let Some(common) = rejoined(graph, a, b) =>
        {
            common
        }
        _ => graph.add_node(operator.clone(), zero.width, &set),
    }
}

/// `(g & c) | (g & !c)` is `g`, as where the two arms of a branch meet again.
fn rejoined<'g>(graph: &'g TermGraph, a: Bits<'g>, b: Bits<'g>) -> Option<Bits<'g>> {
    let (a, b) = (a.operands_of(&And)?, b.operands_of(&And)?);
    let (common, only_a): (Vec<_>, Vec<_>) = a.iter().copied().partition(|it| b.contains(it));
    let only_b: Vec<_> = b.iter().copied().filter(|it| !a.contains(it)).collect();
    let all = |terms: &[Bits<'g>]| Some(graph.build(And, terms.first()?.width, terms));
    if all(&only_a)? == !all(&only_b)? { all(&common) } else { None }
}

/// A constant factor and what it multiplies, which for a constant is 1.
fn factored(term: Bits<'_>) -> (Bits<'_>, Bits<'_>) {
    match term.operands_of(&Mul).as_deref() {
        Some(&[factor, rest]) if factor.value().is_some() => (factor, rest),
        _ if term.value().is_some() => (term, term.like(1)),
        _ => (term.like(1), term),
    }
}

fn summands(term: Bits<'_>) -> impl Iterator<Item = (Bits<'_>, Bits<'_>)> {
    members(term, &Add).into_iter().map(factored)
}

/// A sum in which each term stands once, with a constant factor.
fn sum<'g>(parts: impl Iterator<Item = (Bits<'g>, Bits<'g>)>, like: Bits<'g>) -> Bits<'g> {
    let (graph, one) = (like.graph, like.like(1));
    let mut factors = BTreeMap::new();
    for (factor, term) in parts {
        let (total, _) = factors.entry(term.id).or_insert((like.like(0), term));
        *total = *total + factor;
    }
    let scaled = |(factor, term): (Bits<'g>, Bits<'g>)| match (factor == one, term == one) {
        (true, _) => term,
        (_, true) => factor,
        _ => graph.add_node(Mul, like.width, &[factor, term]),
    };
    let terms: Vec<_> = factors.into_values().filter(|it| !it.0.is_zero()).map(scaled).collect();
    match terms[..] {
        [] => like.like(0),
        [only] => only,
        _ => graph.add_node(Add, like.width, &terms),
    }
}

fn product<'g>(a: Bits<'g>, b: Bits<'g>) -> Bits<'g> {
    let ((a_factor, a), (b_factor, b), one) = (factored(a), factored(b), a.like(1));
    let rest = match (a == one, b == one) {
        (true, _) => b,
        (_, true) => a,
        _ => commuted(Mul, a.width, a, b),
    };
    sum(summands(rest).map(|(factor, term)| (factor * a_factor * b_factor, term)), a)
}

impl Bits<'_> {
    /// A condition that tells it from `other`, given that just one of the two holds.
    pub fn without_common_factors(self, other: Self) -> Self {
        let common = members(other, &And);
        let own = members(self, &And).into_iter().filter(|factor| !common.contains(factor));
        own.reduce(|all, factor| all & factor).unwrap_or(self)
    }

    /// It as a sum of a term without a constant, and a constant.
    pub fn split_constant(self) -> (Self, Self) {
        let constant = members(self, &Add).into_iter().find(|it| it.value().is_some());
        constant.map_or((self, self.like(0)), |constant| (self - constant, constant))
    }
}

fn equality<'g>(a: Bits<'g>, b: Bits<'g>) -> Bits<'g> {
    let (graph, left, right) = (a.graph, a.bounds(), b.bounds());
    if a == b || left.end() < right.start() || right.end() < left.start() {
        return graph.truth(a == b);
    } else if a.width == 1 {
        return !(a ^ b);
    } else if a.value().is_some() {
        return equality(b, a);
    }
    let ((a_rest, a_constant), (b_rest, b_constant)) = (a.split_constant(), b.split_constant());
    if a_rest == b_rest {
        return a_constant.equals(b_constant);
    }
    match (a.operator(), &a.operands()[..]) {
        _ if b.value().is_none() => commuted(Equal, 1, a, b),
        _ if !a_constant.is_zero() => a_rest.equals(b - a_constant),
        (Select, &[condition, yes, no]) if yes.value().and(no.value()).is_some() => {
            condition.select(yes.equals(b), no.equals(b))
        }
        (Concat, &[high, low]) if high.value().is_some() => {
            high.equals(b.extract(low.width, high.width)) & low.equals(b.extract(0, low.width))
        }
        _ => commuted(Equal, 1, a, b),
    }
}

fn ordering<'g>(operator: &Operator, a: Bits<'g>, b: Bits<'g>) -> Option<Bits<'g>> {
    let (graph, left, right) = (a.graph, a.bounds(), b.bounds());
    let is_signed = *operator == SignedLess;
    let least = if is_signed { a.sign_mask() } else { a.like(0) };
    Some(if a == b || b == least || a == !least {
        graph.truth(false)
    } else if is_signed && a.width <= 64 && left.end().max(right.end()) >> (a.width - 1) == 0 {
        a.ult(b)
    } else if !is_signed && (left.end() < right.start() || left.start() >= right.end()) {
        graph.truth(left.end() < right.start())
    } else if a.value().is_some() {
        !b.binary(operator.clone(), a + a.like(1))
    } else if b == least + a.like(1) {
        a.equals(least)
    } else {
        return None;
    })
}

fn selection<'g>(condition: Bits<'g>, yes: Bits<'g>, no: Bits<'g>) -> Option<Bits<'g>> {
    let nested = |arm: Bits<'g>| arm.operands_of(&Select).filter(|it| it[0] == condition);
    Some(if let Some(holds) = condition.small() {
        if holds == 1 { yes } else { no }
    } else if let Some(inner) = condition.operands_of(&Not) {
        inner[0].select(no, yes)
    } else if let Some(inner) = nested(yes) {
        condition.select(inner[1], no)
    } else if let Some(inner) = nested(no) {
        condition.select(yes, inner[2])
    } else if yes.width == 1
        && let Some(bit) = yes.small()
    {
        if bit == 1 { condition | no } else { !condition & no }
    } else if no.width == 1
        && let Some(bit) = no.small()
    {
        if bit == 1 { !condition | yes } else { condition & yes }
    } else {
        return None;
    })
}

fn extraction(term: Bits<'_>, low: u32, width: u32) -> Option<Bits<'_>> {
    Some(match (term.operator(), &term.operands()[..]) {
        (Extract(inner), &[whole]) => whole.extract(inner + low, width),
        (Concat, &[_, part]) | (SignExtend, &[part]) if low + width <= part.width => {
            part.extract(low, width)
        }
        (Concat, &[high, below]) if low >= below.width => high.extract(low - below.width, width),
        (Concat, &[high, below]) => {
            let kept = below.width - low;
            high.extract(0, width - kept).concat(below.extract(low, kept))
        }
        _ => return None,
    })
}

/// Puts together again what a store has cut into bytes.
fn concatenation<'g>(high: Bits<'g>, low: Bits<'g>) -> Option<Bits<'g>> {
    if let (Extract(start), &[whole]) = (high.operator(), &high.operands()[..])
        && let Some(start) = start.checked_sub(low.width)
        && whole.extract(start, low.width) == low
    {
        return Some(whole.extract(start, high.width + low.width));
    }
    if let (Some(upper), Some(lower)) = (high.operands_of(&Select), low.operands_of(&Select))
        && upper[0] == lower[0]
    {
        return Some(upper[0].select(upper[1].concat(lower[1]), upper[2].concat(lower[2])));
    }
    let lower = low.operands_of(&Concat)?;
    high.value().and(lower[0].value()).map(|_| high.concat(lower[0]).concat(lower[1]))
}

/// Bounds on the unsigned value of a new node.
pub(super) fn bounds(operator: &Operator, width: u32, operands: &[Bits]) -> RangeInclusive<u128> {
    if width > 64 {
        return 0..=u128::MAX;
    }
    let most = (1 << width) - 1;
    let (lows, highs) = (
        operands.iter().map(|it| *it.bounds().start()),
        operands.iter().map(|it| *it.bounds().end()),
    );
    let joined = |high: u128, low: u128| (high << operands[1].width) | low;
    let (low, high) = match operator {
        Constant(value) => u128::try_from(value).map(|it| (it, it)).ok().unzip(),
        Concat => (lows.reduce(joined), highs.reduce(joined)),
        Select => (lows.skip(1).min(), highs.skip(1).max()),
        Add => (Some(lows.sum()), Some(highs.sum())),
        Mul => (Some(lows.product()), Some(highs.product())),
        And => (Some(0), highs.min()),
        URem | LShr => (Some(0), highs.take(1).max()),
        _ => (None, None),
    };
    low.zip(high).filter(|&(_, high)| high <= most).map_or(0..=most, |(low, high)| low..=high)
}
