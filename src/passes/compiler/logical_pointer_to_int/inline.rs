//! Copies a function's body into a call of it.

use crate::ir::local::{DebugKind, DebugUser};
use crate::ir::{
    Attributes, Block, Function, Instruction, Integer, Opcode, Role, Type, Value, list, same_tokens,
};
use crate::text;
use rustc_hash::FxHashMap;

/// Why a function's body cannot be copied anywhere, if it cannot.
pub(super) fn body_obstacle(callee: &Function) -> Option<&'static str> {
    let symbol = callee.symbol()?;
    let of_instruction = |instruction| {
        Some(match callee.opcode(instruction) {
            Opcode::Invoke | Opcode::Resume => "it handles exceptions",
            opcode if opcode.is_pad() => "it handles exceptions",
            Opcode::IndirectBr | Opcode::CallBr | Opcode::Unknown => {
                "it has an instruction that cannot be copied"
            }
            Opcode::Alloca if !is_static(callee, instruction) => "it has a dynamic `alloca`",
            Opcode::Call if callee.has_keyword(instruction, "musttail") => {
                "it has a `musttail` call"
            }
            Opcode::Call
                if callee.has_call_attribute(instruction, &["returns_twice", "noduplicate"])
                    || callee.is_intrinsic(
                        instruction,
                        &[
                            "localescape",
                            "experimental.convergence",
                            "experimental.deoptimize",
                            "coro",
                        ],
                    ) =>
            {
                "it has a call that belongs to its own frame"
            }
            _ => return None,
        })
    };
    Some(match () {
        () if symbol.is_interposable() => "the linker may replace it",
        () if symbol.attributes.has_any(&["noinline", "naked"]) => "it is `noinline`",
        () if symbol.is_variadic => "it takes variable arguments",
        () if symbol.attributes.has("gc") => "it names a garbage collector",
        () if callee.blocks().any(|block| callee.is_address_taken(block)) => {
            "a `blockaddress` names one of its blocks"
        }
        () => return callee.instructions().find_map(of_instruction),
    })
}

fn is_static(function: &Function, alloca: Instruction) -> bool {
    let count = function.operands(alloca).next().map(|_| function.typed_operand(alloca, 0));
    function.block_of(alloca) == function.entry()
        && count.is_none_or(|count| Integer::read(count).is_some())
        && !function.has_keyword(alloca, "inalloca")
}

/// Why one call cannot take a body that has no [`body_obstacle`], if it cannot.
pub(super) fn site_obstacle<'a>(
    caller: &Function<'a>,
    call: Instruction,
    callee: &Function<'a>,
) -> Option<&'static str> {
    let (site, module) = (caller.call_site(call), caller.module());
    let passed = || caller.operands(call).skip(1).map(|operand| caller.operand_type(operand));
    let expected = || callee.parameters().filter_map(|parameter| callee.type_of(parameter));
    let returned = callee
        .instructions()
        .filter(|&it| callee.opcode(it) == Opcode::Ret)
        .map(|it| callee.typed_operand(it, 0).0)
        .next();
    let result = if caller.written_type(call) == b"void" { b"" } else { caller.written_type(call) };
    let fits = passed().count() == expected().count()
        && passed().zip(expected()).all(|(passed, expected)| same_tokens(passed, expected))
        && returned.is_none_or(|returned| same_tokens(returned, result));
    let stack = Type::Pointer(module.data_layout().alloca_address_space);
    let is_copyable = |(attributes, ty): (&Attributes<'a>, &'a [u8])| {
        !attributes.has_any(&["inalloca", "preallocated"])
            && attributes
                .get("byval")
                .is_none_or(|held| module.is_layout_certain(held) && module.read_type(ty) == stack)
    };
    Some(match () {
        () if caller.opcode(call) != Opcode::Call => "it is invoked",
        () if caller.has_keyword(call, "musttail") => "the call is `musttail`",
        () if !site.bundles.is_empty() => "the call has an operand bundle",
        () if site.function.has("noinline") => "the call is `noinline`",
        () if !fits => "the call does not match its type",
        () if caller.attribute("strictfp") != callee.attribute("strictfp") => {
            "only one of the two is `strictfp`"
        }
        () if !callee.symbol()?.parameters.iter().zip(expected()).all(is_copyable) => {
            "an argument cannot be copied"
        }
        () => return None,
    })
}

/// Replaces `call` with the body of `callee`. Its cost is that body and what follows the call in its block.
pub(super) fn inline<'a>(caller: &mut Function<'a>, call: Instruction, callee: &Function<'a>) {
    let mut inliner = Inliner {
        caller,
        callee,
        call,
        copies: FxHashMap::default(),
        locations: FxHashMap::default(),
    };
    inliner.pass_arguments();
    let continuation = inliner.copy_blocks();
    let returns = inliner.copy_instructions(continuation);
    let result = match &returns[..] {
        [] => Value::UNDEF,
        [(only, _)] => *only,
        _ if caller.written_type(call) == b"void" => Value::UNDEF,
        _ => {
            let entries =
                list(returns.iter().map(|(value, block)| text!["[ ", value, ", ", block, " ]"]));
            return caller.rewrite(
                call,
                text![
                    "phi ",
                    caller.written_type(call),
                    " ",
                    entries,
                    caller.location_suffix(call)
                ],
            );
        }
    };
    caller.replace(call, result);
}

struct Inliner<'f, 'a> {
    caller: &'f mut Function<'a>,
    callee: &'f Function<'a>,
    call: Instruction,
    /// The caller's value for each value of the callee.
    copies: FxHashMap<Value<'a>, Value<'a>>,
    /// The same for debug locations. The empty key stands for the call's.
    locations: FxHashMap<&'a [u8], &'a [u8]>,
}

impl<'a> Inliner<'_, 'a> {
    fn copy_of(&self, value: Value<'a>) -> Value<'a> {
        self.copies.get(&value).copied().unwrap_or(value)
    }

    fn pass_arguments(&mut self) {
        let declared = self.callee.symbol().map_or(&[][..], |symbol| &symbol.parameters);
        for (parameter, attributes) in self.callee.parameters().zip(declared) {
            let (ty, mut value) = self.caller.typed_operand(self.call, parameter.index() + 1);
            if let Some(held) = attributes.get("byval") {
                value = self.copy_by_value((ty, value), held, attributes.alignment()).into();
            }
            self.copies.insert(parameter.into(), value);
        }
    }

    /// Gives the callee its own copy of a `byval` argument.
    fn copy_by_value(
        &mut self,
        (ty, original): (&[u8], Value<'a>),
        held: &'a [u8],
        alignment: Option<u64>,
    ) -> Instruction {
        let (caller, call) = (&mut *self.caller, self.call);
        let (module, location) = (caller.module(), caller.location_suffix(call));
        let (size, preferred) =
            module.layout(held).map_or((0, 1), |it| (it.size, it.preferred_alignment));
        let space = module.data_layout().alloca_address_space;
        let suffix = if space == 0 { Vec::new() } else { text![", addrspace(", space, ")"] };
        let alloca =
            text!["alloca ", held, ", align ", preferred.max(alignment.unwrap_or(1)), suffix];
        let copy = caller.insert_before(caller.first(caller.entry()), "byval", alloca);
        let bytes = module.pointer_to(b"i8", space);
        let [to, from] =
            [copy.into(), original].map(|pointer: Value<'a>| match module.has_typed_pointers() {
                true => caller
                    .insert_before(
                        call,
                        "bytes",
                        text!["bitcast ", ty, " ", pointer, " to ", bytes, location],
                    )
                    .into(),
                false => pointer,
            });
        let overload = text![".p", space, if module.has_typed_pointers() { "i8" } else { "" }];
        let name = text!["@llvm.memcpy", overload, overload, ".i64"];
        caller.declare(b"void", &name, &text![bytes, ", ", bytes, ", i64, i1"]);
        let arguments = text![bytes, " ", to, ", ", bytes, " ", from, ", i64 ", size, ", i1 false"];
        caller.insert_before(call, "", text!["call void ", name, "(", arguments, ")", location]);
        copy
    }

    /// Returns the block that starts with the call, unless the body is straight code that needs none.
    fn copy_blocks(&mut self) -> Option<Block> {
        let (caller, callee) = (&mut *self.caller, self.callee);
        let mut last = caller.block_of(self.call);
        self.copies.insert(callee.entry().into(), last.into());
        if callee.blocks().nth(1).is_none()
            && callee.opcode(callee.terminator(callee.entry())) == Opcode::Ret
        {
            return None;
        }
        let continuation = caller.split_block(self.call, caller.name_like(self.call, "exit"));
        caller.erase(caller.terminator(last));
        for block in callee.blocks().skip(1) {
            last = caller.add_block(last, callee.name_like(block, "i"));
            self.copies.insert(block.into(), last.into());
        }
        Some(continuation)
    }

    /// Returns what each `ret` gave, with the block that it ended.
    fn copy_instructions(&mut self, continuation: Option<Block>) -> Vec<(Value<'a>, Block)> {
        let (callee, mut made, mut returns) = (self.callee, Vec::new(), Vec::new());
        let mut last_alloca = None;
        for original in callee.instructions().collect::<Vec<_>>() {
            let Some(block) = self.copy_of(callee.block_of(original).into()).block() else {
                continue;
            };
            if callee.opcode(original) == Opcode::Ret {
                returns.push((callee.operand(original, 0), block));
                if let Some(next) = continuation {
                    let location = self.caller.location_suffix(self.call);
                    self.caller.append(block, "", text!["br label ", next, location]);
                }
                continue;
            } else if !self.is_copied(original) {
                continue;
            }
            // Operands may be defined further on, so they are filled in afterwards.
            let text =
                callee.text_with(original, |it| callee.value(it).constant().unwrap_or(b"undef"));
            let name = callee.name_like(original, "i");
            let copy = match (callee.opcode(original), continuation) {
                (Opcode::Alloca, _) => {
                    *last_alloca.insert(self.add_alloca(last_alloca, name, text))
                }
                (_, Some(_)) => self.caller.append(block, name, text),
                (_, None) => self.caller.insert_before(self.call, name, text),
            };
            self.copies.insert(original.into(), copy.into());
            made.push((original, copy));
        }
        for (original, copy) in made {
            let pairs: Vec<_> = callee.operands(original).zip(self.caller.operands(copy)).collect();
            for (from, to) in pairs {
                self.caller.set_operand(to, self.copy_of(callee.value(from)));
            }
            self.adapt(original, copy);
        }
        returns.into_iter().map(|(value, block)| (self.copy_of(value), block)).collect()
    }

    /// Keeps an `alloca` static: at the start of the entry block, after `previous`.
    fn add_alloca(
        &mut self,
        previous: Option<Instruction>,
        name: Vec<u8>,
        text: Vec<u8>,
    ) -> Instruction {
        let (entry, caller) = (self.caller.entry(), &mut *self.caller);
        let first = caller.instructions_in(entry).next();
        match previous.map_or(first, |previous| caller.next(previous)) {
            Some(next) => caller.insert_before(next, name, text),
            None => caller.append(entry, name, text),
        }
    }

    fn is_copied(&self, original: Instruction) -> bool {
        let callee = self.callee;
        let is_assignment =
            DebugUser::read(callee, original).is_some_and(|it| it.kind == DebugKind::Assign);
        let has_scope = self.caller.location(self.call).is_some();
        (!callee.is_debug(original) || has_scope && !is_assignment)
            && !callee.is_intrinsic(original, &["experimental.noalias.scope.decl"])
    }

    /// Removes the metadata and flags of a copy that held only in the callee, and gives it an
    /// inlined debug location.
    fn adapt(&mut self, original: Instruction, copy: Instruction) {
        let site = self.caller.location(self.call);
        let location = match self.callee.location(original) {
            Some(own) => site.and_then(|site| self.inlined(own, site)),
            None => site.filter(|_| self.callee.opcode(original) != Opcode::Alloca),
        };
        let caller = &mut *self.caller;
        if caller.opcode(copy) == Opcode::DebugRecord {
            let last = caller
                .operands(copy)
                .last()
                .filter(|&it| matches!(caller.role(it), Role::Metadata(_)));
            if let Some((last, location)) = last.zip(location) {
                caller.set_operand(last, Value::Constant(location));
            }
            return;
        }
        // Scopes and assignments would be shared between copies, and a loop's node may hold locations.
        let has_locations = self.callee.attribute("!dbg").is_some();
        let mut attachments = caller.attachments(copy);
        attachments.retain(|&(kind, _)| match kind {
            b"!alias.scope" | b"!noalias" | b"!DIAssignID" => false,
            _ => kind != b"!llvm.loop" || !has_locations,
        });
        caller.set_attachments(copy, &attachments);
        caller.set_attachment(copy, "!dbg", location);
        // A `tail` call may now be handed the caller's stack.
        if caller.has_keyword(copy, "tail") {
            caller.edit(copy, |tokens, edits| edits.replace(tokens.span_of(0..2), "call"));
        }
    }

    /// `location`, with the call added at the outer end of its chain of `inlinedAt`.
    fn inlined(&mut self, location: &'a [u8], site: &'a [u8]) -> Option<&'a [u8]> {
        let module = self.caller.module();
        let (mut chain, mut next) = (Vec::new(), Some(location));
        while let Some(link) =
            next.filter(|link| !self.locations.contains_key(link) && !chain.contains(link))
        {
            chain.push(link);
            next = module.metadata_field(link, "inlinedAt");
        }
        let fields = |location| {
            let mut fields = module.metadata_items(location);
            fields.retain(|field| !field.starts_with(b"inlinedAt"));
            list(fields)
        };
        // Each inlining has nodes of its own, so that a debugger tells two calls on one line apart.
        let call = || text!["distinct !DILocation(", list(module.metadata_items(site)), ")"];
        let mut outer = *self
            .locations
            .entry(next.unwrap_or_default())
            .or_insert_with(|| self.caller.add_metadata(call()));
        for link in chain.into_iter().rev() {
            let distinct =
                if module.metadata(link).starts_with(b"distinct") { "distinct " } else { "" };
            outer = self.caller.add_metadata(text![
                distinct,
                "!DILocation(",
                fields(link),
                ", inlinedAt: ",
                outer,
                ")"
            ]);
            self.locations.insert(link, outer);
        }
        Some(outer)
    }
}
