//! Finds shifts and masks that only reverse the bytes or bits of a value.

use crate::document::Document;
use crate::ir::local::erase_dead;
use crate::ir::{Function, Instruction, Integer, Opcode, Type, Typed, Value, integer_width, list};
use crate::passes::{Options, Pass, PassOption};
use crate::text;
use rustc_hash::FxHashMap;

pub(super) const PASS: Pass = Pass::new(
    "recognize-bswap",
    "Replaces shifts and masks that reverse bytes or bits with `llvm.bswap` or `llvm.bitreverse`.",
    run,
)
.details(
    "Each bit of an `or` or a funnel shift is traced back through `or`, constant shifts and masks, `zext`, \
`trunc` and these intrinsics, for integers and vectors of integers of up to 128 bits. If all come from \
one value in reverse order, or are zero, the intrinsic takes over, with a mask and casts where needed. \
It is declared if it was not, and the old instructions go unless something else uses them.

An `xor` or `add` in which no two bits meet counts as an `or`. LLVM stops tracing at a depth of 48, and `instcombine` first rewrites other idioms into these.",
)
.options(&[
    PassOption::new("bswap", "true", "Look for reversed bytes."),
    PassOption::new("bitreverse", "true", "Look for reversed bits."),
])
.findings(Document::FUNCTION_FINDINGS)
.example(
    "define i16 @swap(i16 %x) {
  %high = shl i16 %x, 8
  %low = lshr i16 %x, 8
  %swapped = or i16 %high, %low
  ret i16 %swapped
}
",
);

fn run(document: &mut Document, options: &Options) {
    let wanted: Vec<_> =
        REVERSALS.into_iter().filter(|reversal| options.flag(reversal.name)).collect();
    document.edit_functions_until_stable(&["shl", "lshr", "fshr"], |_, function| {
        let blocks = function.blocks_in_flow_order().into_iter();
        let instructions: Vec<_> =
            blocks.flat_map(|block| function.instructions_in(block)).collect();
        let mut tracer = BitTracer::default();
        for &instruction in &instructions {
            tracer.trace(function, instruction);
        }
        // The outermost first, which makes its parts dead.
        for root in instructions.into_iter().rev() {
            let is_root = !function.is_erased(root)
                && (matches!(function.opcode(root), Opcode::Or | Opcode::Xor | Opcode::Add)
                    || function.is_intrinsic(root, &["fshl", "fshr"]));
            if let Some(origin) = tracer.origins.get(&root).filter(|_| is_root) {
                for reversal in &wanted {
                    if reversal.replace(function, root, origin).is_some() {
                        break;
                    }
                }
            }
        }
    });
}

/// Where each bit of a value comes from, lowest first: a bit of `source`, or nowhere if it is zero.
#[derive(Clone)]
struct BitSources<'a> {
    source: Typed<'a>,
    bits: Vec<Option<u8>>,
}

/// Follows the bits of values through shifts, masks and casts.
#[derive(Default)]
struct BitTracer<'a> {
    origins: FxHashMap<Instruction, BitSources<'a>>,
}

/// The bits of an integer, or of each lane of a vector.
fn lane_width<'a>(function: &Function<'a>, ty: &'a [u8]) -> Option<usize> {
    let lane = if let Type::Vector(_, lane) = function.module().read_type(ty) { lane } else { ty };
    integer_width(lane).filter(|&bits| bits <= 128).map(|bits| bits as usize)
}

impl<'a> BitTracer<'a> {
    /// What was traced for a value, or else the value as its own source.
    fn origin(&self, function: &Function<'a>, source: Typed<'a>) -> Option<BitSources<'a>> {
        source.1.instruction().and_then(|it| self.origins.get(&it).cloned()).or_else(|| {
            let bits = (0..lane_width(function, source.0)?).map(|bit| Some(bit as u8)).collect();
            source.1.constant().is_none().then_some(BitSources { source, bits })
        })
    }

    /// Records where the bits of an instruction come from, if that can be told.
    fn trace(&mut self, function: &Function<'a>, instruction: Instruction) -> Option<()> {
        use Opcode::*;
        let opcode = function.opcode(instruction);
        let is = |name| function.is_intrinsic(instruction, &[name]);
        let is_call = ["fshl", "fshr", "bswap", "bitreverse"].into_iter().any(is);
        if !is_call && !matches!(opcode, Or | Xor | Add | And | Shl | LShr | ZExt | Trunc) {
            return None;
        }
        let operand = |index| function.typed_operand(instruction, index + usize::from(is_call));
        let literal = |index| Integer::read_splat(operand(index)).map(|it| it.unsigned);
        let BitSources { source, bits } = self.origin(function, operand(0))?;
        let width = bits.len();
        let second = || {
            self.origin(function, operand(1)).filter(|it| it.source.1 == source.1).map(|it| it.bits)
        };
        let shift =
            || literal(1).filter(|&shift| shift < width as u128).map(|shift| shift as usize);
        let bits = match opcode {
            // Where no two bits meet, all three are the same.
            Or | Xor | Add => {
                let join = |(left, right): (Option<u8>, Option<u8>)| {
                    left.zip(right)
                        .is_none_or(|(left, right)| left == right && opcode == Or)
                        .then_some(left.or(right))
                };
                bits.into_iter().zip(second()?).map(join).collect::<Option<_>>()?
            }
            And => {
                let mask = literal(1)?;
                bits.into_iter()
                    .enumerate()
                    .map(|(at, bit)| bit.filter(|_| mask >> at & 1 == 1))
                    .collect()
            }
            Shl => [&vec![None; shift()?], &bits[..width - shift()?]].concat(),
            LShr => [&bits[shift()?..], &vec![None; shift()?]].concat(),
            ZExt | Trunc => {
                let width = lane_width(function, function.written_type(instruction))?;
                bits.into_iter().chain(std::iter::repeat(None)).take(width).collect()
            }
            _ if is("bswap") => bits.chunks(8).rev().flatten().copied().collect(),
            _ if is("bitreverse") => bits.into_iter().rev().collect(),
            _ => {
                let shift = (literal(2)? % width as u128) as usize;
                let start = if is("fshl") { width - shift } else { shift };
                [second()?, bits].concat().get(start..start + width)?.to_vec()
            }
        };
        self.origins.insert(instruction, BitSources { source, bits });
        Some(())
    }
}

/// An intrinsic that reverses the order of groups of bits.
#[derive(Clone, Copy)]
struct Reversal {
    name: &'static str,
    group: usize,
}

const REVERSALS: [Reversal; 2] =
    [Reversal { name: "bswap", group: 8 }, Reversal { name: "bitreverse", group: 1 }];

impl Reversal {
    /// Replaces `root` with this intrinsic, if its bits are those of one value in reverse order.
    fn replace<'a>(
        self,
        function: &mut Function<'a>,
        root: Instruction,
        origin: &BitSources<'a>,
    ) -> Option<()> {
        let BitSources { source: (source_type, source), bits } = origin;
        // Bits that are zero at the top are left out, and the result is extended.
        let width = bits.iter().rposition(Option::is_some)? + 1;
        let reversed =
            |at: usize| (width / self.group - 1 - at / self.group) * self.group + at % self.group;
        let fits = width >= 2 * self.group
            && (self.group == 1 || width % 16 == 0)
            && bits.iter().flatten().count() > self.group
            && (0..width).all(|at| bits[at].is_none_or(|from| usize::from(from) == reversed(at)));
        let result_type =
            function.type_of(root).filter(|_| fits && !function.is_erased(*source))?;
        let (ty, suffix, lanes) = match function.module().read_type(result_type) {
            Type::Vector(lanes, _) => {
                (text!["<", lanes, " x i", width, ">"], text!["v", lanes, "i", width], lanes)
            }
            _ => (text!["i", width], text!["i", width], 0),
        };
        let (name, location) =
            (text!["@llvm.", self.name, ".", suffix], function.location_suffix(root));
        function.declare(&ty, &name, &ty);
        // Each step is the text before and after the value of the step before it.
        let mut steps = Vec::new();
        let source_width = lane_width(function, source_type)?;
        if source_width != width {
            let cast = if source_width > width { "trunc " } else { "zext " };
            steps.push((text![cast, source_type, " "], text![" to ", ty]));
        }
        steps.push((text!["call ", ty, " ", name, "(", ty, " "], text![")"]));
        if bits[..width].contains(&None) {
            let mask = (0..width).filter(|&at| bits[at].is_some()).map(|at| 1 << at).sum();
            let mask = Integer::new(width as u32, mask).spelled();
            let splat = text!["<", list((0..lanes).map(|_| text!["i", width, " ", mask])), ">"];
            steps
                .push((text!["and ", ty, " "], text![", ", if lanes == 0 { mask } else { splat }]));
        }
        if width < bits.len() {
            steps.push((text!["zext ", ty, " "], text![" to ", result_type]));
        }
        let freed: Vec<_> =
            function.operands(root).map(|operand| function.value(operand)).collect();
        let (last, mut value): (_, Value) = (steps.pop()?, *source);
        for (before, after) in steps {
            value = function
                .insert_before(
                    root,
                    function.name_like(root, self.name),
                    text![before, value, after, location],
                )
                .into();
        }
        function.rewrite(root, text![last.0, value, last.1, location]);
        erase_dead(function, freed);
        Some(())
    }
}
