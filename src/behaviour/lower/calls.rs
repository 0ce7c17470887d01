//! Calls: the intrinsics that have a meaning here, and what the attributes say about any other.

use super::attributes::{is_listed, memory_effects};
use super::{Lowered, Lowering, text};
use crate::behaviour::form::{CalleeFacts, CalleeKind, InstructionKind, LoweredInstruction};
use crate::behaviour::form::{MemoryEffects, OperandSource, TypedOperand, ValueRule};
use crate::ir::{Attributes, Function, Instruction, Module, Opcode, Role, SymbolKind};
use crate::semantics::InstructionFlags;
use crate::text;
use num_bigint::BigUint;

/// Intrinsics that only compute, however they are declared.
const PURE_INTRINSICS: &str = "abs smin smax umin umax scmp ucmp ctlz cttz ctpop bswap bitreverse \
    fshl fshr sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat sadd.with.overflow \
    uadd.with.overflow ssub.with.overflow usub.with.overflow smul.with.overflow umul.with.overflow \
    fabs copysign is.fpclass sqrt fma fmuladd minnum maxnum minimum maximum floor ceil trunc round \
    roundeven rint nearbyint sin cos pow powi exp exp2 log log2 log10 expect expect.with.probability \
    ssa.copy vscale stepvector experimental.stepvector get.active.lane.mask vector.reverse \
    vector.insert vector.extract ptrmask assume donothing experimental.noalias.scope.decl";

/// Functions that compilers fold, drop or replace, with or without an `f` or an `l` at the end.
const LIBRARY_FUNCTIONS: &str = "abs labs llabs acos acosh asin asinh atan atan2 atanh cabs cbrt ceil \
    copysign cos cosh cospi erf exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot \
    ilogb ldexp log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter pow remainder \
    remquo rint round roundeven scalbn sin sincos sinh sinpi sqrt tan tanh tgamma trunc ffs ffsl fls \
    flsl atoi atol isascii isdigit toascii bcmp bcopy bzero malloc calloc realloc reallocf valloc \
    free aligned_alloc posix_memalign puts putc putchar fputc fputs fwrite fread fgetc fgets exit";
const LIBRARY_PREFIXES: &str =
    "str stp mem wcs wmem __ _Zn _Zd _ZGV ??2@ ??3@ ??_U@ ??_V@ objc_ omp_";

fn is_library_function(name: &str) -> bool {
    // A sanitizer's runtime has reserved names too, but its calls are the point of its pass.
    if name.starts_with("__") && name.contains("san_") {
        return false;
    }
    is_listed(LIBRARY_FUNCTIONS, name)
        || name.strip_suffix(['f', 'l']).is_some_and(|name| is_listed(LIBRARY_FUNCTIONS, name))
        || LIBRARY_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
        || name.ends_with("printf")
        || name.ends_with("_unlocked")
}

/// An intrinsic's name without the types at its end.
fn without_types(mut name: &str) -> &str {
    let is_type = |part: &str| {
        let digits = ["nxv", "bf", "v", "i", "f", "p"].iter().find_map(|it| part.strip_prefix(it));
        digits.is_some_and(|digits| digits.starts_with(|first: char| first.is_ascii_digit()))
    };
    while let Some((shorter, _)) = name.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        name = shorter;
    }
    name
}

/// What may be said of an instruction whose meaning is not modelled.
pub(super) fn unknown_effect(opcode: &str) -> CalleeFacts {
    CalleeFacts {
        kind: CalleeKind::Builtin,
        memory: MemoryEffects::ANY,
        is_pure: false,
        is_speculatable: false,
        never_returns: false,
        will_return: false,
        may_free: !matches!(opcode, "load" | "store" | "alloca" | "landingpad" | "va_arg"),
    }
}

/// The attributes of a function, and of its result.
fn declared<'a>(module: &Module<'a>, name: Option<&[u8]>) -> Option<[Attributes<'a>; 2]> {
    let symbol = module.symbol(name?).filter(|symbol| symbol.kind == SymbolKind::Function)?;
    module.function_header(symbol).map(|header| [header.function, header.result])
}

impl<'a> Lowering<'a> {
    /// A `call`, `invoke` or `callbr`. Unless it calls an intrinsic or inline assembly, its last
    /// operand is the callee.
    pub(super) fn call(
        &mut self,
        function: &Function<'a>,
        call: Instruction,
        ty: &'a [u8],
    ) -> Lowered<LoweredInstruction> {
        let (site, callee) = (function.call_site(call), function.operand(call, 0));
        let intrinsic = function.intrinsic(call).map(text);
        let name = match (&intrinsic, callee.constant()) {
            (Some(intrinsic), _) => format!("llvm.{}", without_types(intrinsic)),
            (None, Some(written @ [b'@', ..])) => String::from_utf8_lossy(written).into_owned(),
            (None, Some(written)) if written.starts_with(b"asm") => "asm".to_owned(),
            _ => "a pointer".to_owned(),
        };
        // LLVM puts its own attributes on an intrinsic, whatever the declaration says.
        let symbol = function.callee_symbol(call).filter(|_| intrinsic.is_none());
        let [own, result] =
            symbol.and(declared(self.module, function.callee_name(call))).unwrap_or_default();
        let place =
            if name == "a pointer" { "a call".to_owned() } else { format!("a call of `{name}`") };

        let (mut operands, mut promises) = (Vec::new(), Vec::new());
        let mut fixed = vec![text(
            function.keywords(call).find(|it| Opcode::of(it).is_some()).unwrap_or_default(),
        )];
        for operand in function.operands(call).filter(|&it| function.value(it).block().is_none()) {
            let typed = (function.operand_type(operand), function.value(operand));
            match (function.role(operand), typed.1.constant()) {
                (Role::Callee, _) => {}
                (Role::Metadata(_), Some(node @ [b'!', ..])) => {
                    fixed.push(self.portable_text(node))
                }
                (Role::Argument(index), _) => {
                    let (mut argument, index) = (self.operand(typed)?, index as usize);
                    let lists =
                        [site.arguments.get(index), symbol.and_then(|it| it.parameters.get(index))];
                    let lists: Vec<_> = lists.into_iter().flatten().collect();
                    let place = format!("an argument of {place}");
                    let meaning = self.attributes(&lists, Some(&argument.ty), &place);
                    promises.extend(meaning.promises.iter().map(|it| format!("{it} on {index}")));
                    fixed.extend(meaning.fixed.iter().map(|it| format!("{it} on {index}")));
                    argument.rules = meaning.rules;
                    operands.push(argument);
                }
                _ => operands.push(self.operand(typed)?),
            }
        }
        let result_type = self.flat_type(ty);
        let of_result = self.attributes(&[&site.result, &result], Some(&result_type), &place);
        let of_function = self.attributes(&[&site.function], None, &place);
        promises.extend(of_result.promises.into_iter().chain(of_function.promises));
        promises.extend(self.attributes(&[&own], None, &place).promises);
        fixed.extend(of_result.fixed.into_iter().chain(of_function.fixed));
        // A call is undefined unless it names the convention of its callee.
        fixed.extend(
            site.result.iter().map(|it| text(it.0)).filter(|it| it.ends_with("cc") && it != "ccc"),
        );
        fixed.extend(site.bundles.iter().map(|tag| text(tag)));
        if function.has_keyword(call, "musttail") || symbol.is_some_and(|it| it.is_variadic) {
            let fixed_arguments = symbol.map(|symbol| symbol.parameters.len());
            fixed.push(format!("{} {fixed_arguments:?}", function.has_keyword(call, "musttail")));
        }
        if name == "asm" {
            fixed.push(self.portable_text(callee.constant().unwrap_or_default()));
        } else if intrinsic.is_none() {
            let space = self.module.data_layout().program_address_space;
            let defined = self.registers.get(&callee).map(|register| register.1);
            let pointer =
                defined.unwrap_or_else(|| self.module.keep(&text!["ptr addrspace(", space, ")"]));
            operands.push(TypedOperand {
                rules: vec![ValueRule::NoUndef],
                ..self.operand((pointer, callee))?
            });
        }

        let facts = self.callee_facts(function, call, &name, &site.function);
        let is_plain = function.opcode(call) == Opcode::Call;
        let kind = match is_plain {
            true => intrinsic_kind(&name, &mut operands, &site.bundles, facts),
            false => None,
        };
        let kind = kind.unwrap_or(InstructionKind::Call(CalleeFacts {
            is_pure: facts.is_pure && is_plain,
            ..facts
        }));
        if !matches!(kind, InstructionKind::Call(_)) {
            promises.retain(|it| it.starts_with("range") || it.starts_with("nofpclass"));
        } else if function.has_keyword(call, "tail") && intrinsic.is_none() {
            promises.push("tail".to_owned());
        }
        let flags = InstructionFlags::of(function.keywords(call));
        // A sum starts from -0.0, or from 0.0 where the sign of a zero does not matter.
        if let ("llvm.vector.reduce.fadd", true, Some(start)) =
            (name.as_str(), flags.has("nsz"), operands.first_mut())
            && let OperandSource::Literal(bits) = &mut start.source
            && *bits == BigUint::ZERO
        {
            bits.set_bit(u64::from(start.ty.lanes[0].width()) - 1, true);
        }
        let shown = if intrinsic.is_some() { name.as_str() } else { "" };
        let mut lowered = self.new_instruction(kind, shown, operands, ty);
        lowered.signature += &format!(" {}", fixed.join(", "));
        (lowered.name, lowered.rules, lowered.promises) = (name, of_result.rules, promises);
        self.set_flags(&mut lowered, flags);
        Ok(lowered)
    }

    fn callee_facts(
        &self,
        function: &Function<'a>,
        call: Instruction,
        name: &str,
        site: &Attributes<'a>,
    ) -> CalleeFacts {
        let is_intrinsic = name.starts_with("llvm.");
        let declarations =
            [self.module, self.other].map(|it| declared(it, function.callee_name(call)));
        let declarations: Vec<_> = declarations.into_iter().flatten().map(|[own, _]| own).collect();
        // Both functions must see a callee alike. What either module says of an intrinsic is true.
        let combine = if is_intrinsic { MemoryEffects::intersection } else { MemoryEffects::union };
        let memory =
            declarations.iter().map(memory_effects).reduce(combine).unwrap_or(MemoryEffects::ANY);
        let memory = memory.intersection(memory_effects(site));
        let has = |word| {
            let count = declarations.iter().filter(|it| it.has(word)).count();
            site.has(word) || count > 0 && (is_intrinsic || count == declarations.len())
        };
        let kind = if is_intrinsic
            || name == "asm"
            || has("allockind")
            || is_library_function(name.trim_start_matches(['@', '"']))
        {
            CalleeKind::Builtin
        } else if function
            .callee(call)
            .and_then(|it| self.module.symbol(it.constant()?))
            .is_some_and(|it| it.is_definition || it.kind == SymbolKind::Alias)
        {
            CalleeKind::Defined
        } else {
            CalleeKind::External
        };
        let will_return =
            has("nounwind") && (has("willreturn") || is_intrinsic) && !has("noreturn");
        let is_ordered =
            has("convergent") || has("strictfp") || function.has_bundles(call) || name == "asm";
        CalleeFacts {
            kind,
            memory,
            is_pure: memory == MemoryEffects::NONE && will_return && !is_ordered,
            is_speculatable: has("speculatable"),
            never_returns: function.has_call_attribute(call, &["noreturn"]),
            will_return,
            may_free: memory.writes != 0 && !is_intrinsic,
        }
    }
}

/// The kind of an intrinsic whose meaning is modelled. Its operands take their latest form.
fn intrinsic_kind(
    name: &str,
    operands: &mut Vec<TypedOperand>,
    bundles: &[&[u8]],
    facts: CalleeFacts,
) -> Option<InstructionKind> {
    let name = name.strip_prefix("llvm.")?;
    let literal = |operand: &TypedOperand| match &operand.source {
        OperandSource::Literal(value) => u64::try_from(value).ok(),
        _ => None,
    };
    let is_pointer =
        |operand: &TypedOperand| operand.ty.lanes.first().is_some_and(|it| it.is_pointer());
    // Until LLVM 22, the alignment of a masked access was the operand after its pointer.
    let pointer = usize::from(matches!(name, "masked.store" | "masked.scatter"));
    let is_masked = pointer == 1 || matches!(name, "masked.load" | "masked.gather");
    if is_masked && operands.len() == 4 {
        let alignment = literal(&operands.remove(pointer + 1)).filter(|&it| it > 1);
        operands[pointer].rules.splice(..0, alignment.map(ValueRule::Aligned));
    }
    let is_modelled = match (name, &operands[..]) {
        ("lifetime.start" | "lifetime.end", [.., last]) if is_pointer(last) => {
            operands.drain(..operands.len() - 1);
            return Some(InstructionKind::Lifetime { starts: name == "lifetime.start" });
        }
        ("memcpy" | "memcpy.inline" | "memmove", [to, from, _, volatile]) => {
            is_pointer(to) && is_pointer(from) && literal(volatile) == Some(0)
        }
        ("memset" | "memset.inline", [to, byte, _, volatile]) => {
            is_pointer(to) && byte.ty.name == "i8" && literal(volatile) == Some(0)
        }
        (_, [first, second, third]) if is_masked => {
            let (data, mask) = if pointer == 1 { (first, third) } else { (third, second) };
            let pointers = operands[pointer].ty.lanes.len();
            is_pointer(&operands[pointer])
                && (pointers == 1 || pointers == data.ty.lanes.len())
                && data.ty.lanes.len() == mask.ty.lanes.len()
                && mask.ty.name.ends_with(" i1>")
                && !data.ty.is_opaque()
                && data.ty.lanes.iter().all(|lane| lane.width() % 8 == 0)
        }
        ("assume", _) => bundles.is_empty(),
        _ => {
            let is_listed = is_listed(PURE_INTRINSICS, name) || name.starts_with("vector.reduce.");
            bundles.is_empty() && is_listed || facts.is_pure && name.starts_with("x86.")
        }
    };
    is_modelled.then_some(InstructionKind::Computation)
}
