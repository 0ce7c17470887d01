//! Invents an address for each object, so that pointers can become integers on targets where they have no value.

mod addresses;
mod graph;
mod inline;
mod program;
mod rewrite;

use crate::document::{Document, FindingKind};
use crate::ir::{Function, Module, Type};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Kind, Tokens};
use addresses::MemoryObject;
use program::ModuleFunctions;
use rewrite::{FunctionRewrite, InventedAddresses};
use rustc_hash::FxHashMap;

pub(super) const PASS: Pass = Pass::new(
    "logical-pointer-to-int",
    "Gives each object an invented address, and turns `ptrtoint` and pointer comparisons into arithmetic.",
    run,
)
.details(
    "**It changes the integers that a program sees, so it is in no default recipe.** It is meant for \
targets such as logical SPIR-V, where a pointer has no numeric value.

First each function that converts pointers, other than a `spir_kernel`, is inlined into its callers; its \
body stays. Recursive, replaceable, `noinline` and variadic functions are not, nor are those with \
exception handling, a dynamic `alloca`, `musttail` or a `blockaddress`.

Then each `ptrtoint`, `ptrtoaddr` and `icmp` is traced through GEPs and `bitcast`s to `null`, a global \
variable, a kernel's parameter or an `alloca` that runs once. Objects are numbered as they are met, casts \
first: from `0x1000000000000000` in steps of 2^44 with 64 bits, and from `0x10000000` in steps of 2^28 \
with 32. A comparison needs both sides traced, and stays if the host could make it true by binding a \
parameter to the same buffer or to none. Replaced casts are deleted; the GEPs stay, for `dce`.

The whole file is refused if it has an `inttoptr` into a covered address space, if a real and an invented \
address of one object could meet, if addresses run out, or if inlining passes its limit.",
)
.options(&[
    PassOption::new("physical-storage-buffers", "false", "Cover only the private and local address spaces, 0 and 3."),
    PassOption::new(
        "pointer-bits",
        "0",
        "32 or 64. With 0, a SPIR or SPIR-V triple decides, or else the data layout.",
    )
    .checked(|value| match value.as_integer() {
        Some(0 | 32 | 64) => Ok(()),
        _ => Err("it must be 32, 64 or 0".to_owned()),
    }),
    PassOption::new("distinct-parameters", "false", "Assume that a kernel's pointers are distinct objects, and never null."),
    PassOption::new("growth-limit", "100000", "The most instructions that inlining may add to a module."),
])
.findings(&Document::function_findings::<6>(&[POINTER_NOT_TRACED, CALL_NOT_INLINED, ADDRESSES_NOT_INVENTED]))
.example(
    "target triple = \"spirv64-unknown-vulkan\"

define spir_kernel void @k(ptr addrspace(1) %out, i64 %i) {
  %array = alloca [4 x i32]
  %element = getelementptr [4 x i32], ptr %array, i64 0, i64 %i
  %address = ptrtoint ptr %element to i64
  store i64 %address, ptr addrspace(1) %out
  ret void
}
",
);

const POINTER_NOT_TRACED: FindingKind = FindingKind::review(
    "pointer-not-traced",
    "A cast or a comparison of pointers stays, since invented addresses would not give its result.",
    "Promote pointers to registers first, or mark kernel parameters `noalias` and `nonnull`.",
)
.example(
    "define spir_kernel void @k(ptr addrspace(1) %a, ptr addrspace(1) %b) {
  %same = icmp eq ptr addrspace(1) %a, %b
  ret void
}
",
);

const CALL_NOT_INLINED: FindingKind = FindingKind::review(
    "call-not-inlined",
    "A function that converts pointers cannot be inlined here, so its casts cannot see the caller's objects.",
    "Remove the obstacle, or inline the function by hand.",
)
.example(
    "define weak i64 @address(ptr %p) {
  %n = ptrtoint ptr %p to i64
  ret i64 %n
}

define spir_kernel void @k(ptr %p) {
  %n = call i64 @address(ptr %p)
  ret void
}
",
);

const ADDRESSES_NOT_INVENTED: FindingKind = FindingKind::review(
    "addresses-not-invented",
    "Invented addresses would make this program wrong, so the file is left as it is.",
    "Change the code at this line, or choose other options for `logical-pointer-to-int`.",
)
.example(
    "define spir_kernel void @k(ptr %p) {
  %n = ptrtoint ptr %p to i64
  %back = inttoptr i64 %n to ptr
  ret void
}
",
);

/// How pointers are treated, by the options and the target of the module.
#[derive(Clone, Copy)]
struct AddressModel {
    /// The bits of an address.
    width: u32,
    has_physical_buffers: bool,
    has_distinct_parameters: bool,
    /// Whether `null` is zero in every address space.
    is_spir: bool,
}

impl AddressModel {
    fn new(module: &Module, options: &Options) -> Self {
        let architecture = module.triple().split(|&byte| byte == b'-').next().unwrap_or_default();
        let width = match (options.integer("pointer-bits"), architecture) {
            (0, b"spir64" | [b's', b'p', b'i', b'r', b'v', b'6', b'4', ..]) | (64, _) => 64,
            (0, b"spir" | [b's', b'p', b'i', b'r', b'v', b'3', b'2', ..]) => 32,
            (0, _) if module.data_layout().pointer_bits(0) > 32 => 64,
            _ => 32,
        };
        Self {
            width,
            has_physical_buffers: options.flag("physical-storage-buffers"),
            has_distinct_parameters: options.flag("distinct-parameters"),
            is_spir: architecture.starts_with(b"spir"),
        }
    }

    /// Whether pointers into this address space have no numeric value.
    fn covers(self, space: u32) -> bool {
        !self.has_physical_buffers || matches!(space, 0 | 3)
    }
}

/// Why nothing in the file may change.
struct FileRefusal {
    offset: usize,
    message: String,
}

impl FileRefusal {
    fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }

    fn mixed(offset: usize) -> Self {
        Self::new(
            offset,
            "this cast would give the real address of an object that has an invented one",
        )
    }
}

/// A call or a cast that stays as it is, with the finding to report.
struct LeftAsIs {
    kind: &'static FindingKind,
    offset: usize,
    message: String,
}

impl LeftAsIs {
    fn call(offset: usize, message: String) -> Self {
        Self { kind: &CALL_NOT_INLINED, offset, message }
    }

    fn pointer(offset: usize, message: &str) -> Self {
        Self { kind: &POINTER_NOT_TRACED, offset, message: message.to_owned() }
    }
}

fn run(document: &mut Document, options: &Options) {
    document.edit_modules(|editor| {
        let (document, module) = (editor.document, editor.module);
        if !["ptrtoint", "ptrtoaddr", "inttoptr", "icmp"].iter().any(|word| module.has_token(word))
        {
            return;
        }
        let functions = editor.definitions().iter().map(|&span| editor.read(span));
        let Some(functions) = functions.collect() else { return };
        let mut skipped = Vec::new();
        // Nothing reaches the text before the whole module has been decided.
        match convert(module, functions, options, &mut skipped) {
            Ok(functions) if functions.iter().all(|function| editor.may_write(function)) => {
                functions.iter().for_each(|function| editor.write(function));
                skipped.into_iter().for_each(|it| document.report(it.kind, it.offset, it.message));
            }
            Ok(_) => {}
            Err(FileRefusal { offset, message }) => {
                document.refuse(&ADDRESSES_NOT_INVENTED, offset, message)
            }
        }
    });
}

/// Inlines, invents the addresses, and rewrites all functions of a module.
fn convert<'a>(
    module: &'a Module<'a>,
    functions: Vec<Function<'a>>,
    options: &Options,
    skipped: &mut Vec<LeftAsIs>,
) -> Result<Vec<Function<'a>>, FileRefusal> {
    let target = AddressModel::new(module, options);
    check_no_inttoptr(module, target)?;
    let mut program = ModuleFunctions::new(module, functions);
    program.inline(options.integer("growth-limit").try_into().unwrap_or(0), skipped)?;
    let (call_facts, mut functions) = (program.call_facts(), program.functions);
    let plan = |(index, function)| {
        FunctionRewrite::new(function, index, call_facts[index], target, skipped)
    };
    let plans: Vec<_> = functions.iter_mut().enumerate().map(plan).collect();
    let mut invented = InventedAddresses::new(target);
    let all = || plans.iter().zip(&functions);
    all().try_for_each(|(plan, function)| plan.number_casts(function, &mut invented))?;
    all().try_for_each(|(plan, function)| plan.number_comparisons(function, &mut invented))?;
    all().try_for_each(|(plan, function)| plan.check_unmixed(function, &invented))?;
    check_initializers(module, &invented)?;
    plans
        .into_iter()
        .zip(&mut functions)
        .for_each(|(plan, function)| plan.apply(function, &invented));
    Ok(functions)
}

/// The address space of a pointer, or of a vector of them.
fn pointer_space<'a>(module: &Module<'a>, ty: &'a [u8]) -> Option<u32> {
    let scalar = match module.read_type(ty) {
        Type::Vector(_, lane) | Type::ScalableVector(_, lane) => module.read_type(lane),
        other => other,
    };
    if let Type::Pointer(space) = scalar { Some(space) } else { None }
}

/// Each cast with this opcode, instruction or constant: where it stands, and its two address spaces.
fn casts<'a>(module: &Module<'a>, opcode: &'static str) -> Vec<(usize, [Option<u32>; 2])> {
    let read = |tokens: &Tokens<'a>, at: usize| {
        let source = tokens.expression_operands(at).map_or(at + 1, |operands| operands.start);
        let value = tokens.type_end(source)?;
        let result = tokens.value_end(value)? + 1;
        let types = [source..value, result..tokens.type_end(result)?];
        Some((tokens.span(at).start, types.map(|ty| pointer_space(module, tokens.text_of(ty)))))
    };
    let in_statement = |tokens: Tokens<'a>| {
        tokens.find_all(opcode).filter_map(|at| read(&tokens, at)).collect::<Vec<_>>()
    };
    module.statements_with(opcode).flat_map(in_statement).collect()
}

/// Refuses if an integer, which may be an invented address, could become a covered pointer.
fn check_no_inttoptr(module: &Module, target: AddressModel) -> Result<(), FileRefusal> {
    let mut onward: FxHashMap<u32, Vec<u32>> = FxHashMap::default();
    for (_, spaces) in casts(module, "addrspacecast") {
        if let [Some(from), Some(to)] = spaces {
            onward.entry(from).or_default().push(to);
        }
    }
    for (offset, [_, space]) in casts(module, "inttoptr") {
        let mut spaces = Vec::from_iter(space);
        while let Some(space) = spaces.pop() {
            if target.covers(space) {
                return Err(FileRefusal::new(
                    offset,
                    "an invented address could become a pointer again here",
                ));
            }
            spaces.extend(onward.remove(&space).unwrap_or_default());
        }
    }
    Ok(())
}

/// Refuses if an initializer holds the real address of a variable that has an invented one.
fn check_initializers(module: &Module, invented: &InventedAddresses) -> Result<(), FileRefusal> {
    for tokens in module.statements_with("ptrto").filter(|tokens| tokens.kind(0) == Kind::Global) {
        let casts = (0..tokens.len()).filter(|&at| tokens.is_any(at, &["ptrtoint", "ptrtoaddr"]));
        let is_numbered = |&at: &usize| {
            module
                .symbol(tokens.text(at))
                .is_some_and(|it| invented.has(MemoryObject::Global(it.span.start)))
        };
        if let Some(at) =
            casts.filter_map(|cast| tokens.expression_operands(cast)).flatten().find(is_numbered)
        {
            return Err(FileRefusal::mixed(tokens.span(at).start));
        }
    }
    Ok(())
}
