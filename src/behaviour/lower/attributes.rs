//! Sorts attributes and attachments by what they mean for a proof.

use super::{Lowering, text};
use crate::behaviour::form::{FlatType, MemoryEffects, ValueRule};
use crate::ir::{Attributes, Function, Instruction};
use crate::semantics::{Number, ScalarType, class_mask};
use crate::syntax::vocabulary::LINKAGES;
use crate::syntax::{Kind, Tokens, number, unquoted};

/// Attributes and keywords that steer the compiler or the linker, and do not change what code does.
const HINTS: &str = "alwaysinline builtin cold hot inlinehint minsize nobuiltin noduplicate \
    noimplicitfloat noinline nomerge nonlazybind noprofile noredzone optdebug optnone optsize ssp \
    sspreq sspstrong uwtable immarg notail nocf_check nooutline nosanitize_coverage ccc \
    default unnamed_addr local_unnamed_addr comdat section partition alignstack allocptr allocalign \
    alloc-family frame-pointer min-legal-vector-width no-builtins no-trapping-math \
    stack-protector-buffer-size target-cpu target-features tune-cpu disable-tail-calls \
    disable_sanitizer_instrumentation amdgpu-waves-per-eu \
    no-jump-tables less-precise-fpmad use-soft-float vector-function-abi-variant";

/// Attributes that may be dropped, but not gained.
const PROMISES: &str = "allockind allocsize dead_on_return dead_on_unwind initializes mustprogress \
    noalias nocallback nocreateundeforpoison nodivergencesource nofree norecurse noreturn nosync \
    nounwind returned speculatable willreturn writable llvm.assume uniform-work-group-size \
    no-infs-fp-math no-nans-fp-math no-signed-zeros-fp-math unsafe-fp-math approx-func-fp-math";

const MEMORY_ATTRIBUTES: &str = "memory readnone readonly writeonly argmemonly inaccessiblememonly \
    inaccessiblemem_or_argmemonly";

/// Attachments that promise nothing.
const HINT_ATTACHMENTS: &str = "dbg prof srcloc annotation nosanitize DIAssignID unpredictable \
    nontemporal heapallocsite irr_loop make.implicit memprof callsite pcsections tbaa.struct";

pub(super) fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// The meaning of the attributes in one place.
#[derive(Default)]
pub(super) struct AttributeMeaning {
    pub rules: Vec<ValueRule>,
    pub promises: Vec<String>,
    /// Those that must be equal on both sides, such as `zeroext`, and any that is not known.
    pub fixed: Vec<String>,
}

impl AttributeMeaning {
    /// Puts the rules that give poison before those that forbid it, and the rest in a fixed order.
    fn sorted(mut self) -> Self {
        self.rules.sort_by_key(|rule| match rule {
            ValueRule::Dereferenceable { .. } => 1,
            ValueRule::NoUndef => 2,
            _ => 0,
        });
        for list in [&mut self.promises, &mut self.fixed] {
            list.sort();
            list.dedup();
        }
        self
    }
}

/// What `memory(...)` and its older spellings allow.
pub(super) fn memory_effects(attributes: &Attributes) -> MemoryEffects {
    let limited = |reads, writes| MemoryEffects { reads, writes };
    let effects = attributes.iter().map(|(name, argument)| match name {
        b"readnone" => MemoryEffects::NONE,
        b"readonly" => limited(7, 0),
        b"writeonly" => limited(0, 7),
        b"argmemonly" => limited(1, 1),
        b"inaccessiblememonly" => limited(2, 2),
        b"inaccessiblemem_or_argmemonly" => limited(3, 3),
        b"memory" => text(argument).split(',').fold(MemoryEffects::NONE, |before, part| {
            let (location, access) = part.split_once(':').unwrap_or(("", part));
            let (locations, replaced) = match location.trim() {
                "" => (7, 7),
                "argmem" => (MemoryEffects::ARGUMENTS, MemoryEffects::ARGUMENTS),
                "inaccessiblemem" => (MemoryEffects::INACCESSIBLE, MemoryEffects::INACCESSIBLE),
                "errnomem" => (MemoryEffects::OTHER, 0),
                _ => (MemoryEffects::INACCESSIBLE, 0),
            };
            let allowed = |word| if access.contains(word) { locations } else { 0 };
            let others = before.intersection(limited(!replaced, !replaced));
            others.union(limited(allowed("read"), allowed("write")))
        }),
        _ => MemoryEffects::ANY,
    });
    effects.fold(MemoryEffects::ANY, MemoryEffects::intersection)
}

/// One promise for each access that is ruled out, so that a weaker attribute is a subset.
fn memory_promises(effects: MemoryEffects) -> impl Iterator<Item = String> {
    let places = ["argument", "inaccessible", "other"].into_iter().enumerate();
    places.flat_map(move |(bit, place)| {
        let accesses = [("reads", effects.reads), ("writes", effects.writes)].into_iter();
        accesses
            .filter(move |(_, allowed)| allowed >> bit & 1 == 0)
            .map(move |(access, _)| format!("no {access} of {place} memory"))
    })
}

/// The integers in `written`, in pairs, as `range(i8 0, 9)` and a `!range` node list them.
fn ranges(written: &[u8], ty: &FlatType) -> Option<ValueRule> {
    let (tokens, &lane) = (Tokens::of(written), ty.lanes.first()?);
    let is_bound =
        |&at: &usize| tokens.kind(at) == Kind::Number || tokens.is_any(at, &["true", "false"]);
    let bounds = (0..tokens.len()).filter(is_bound).map(|at| Number::read(lane, tokens.text(at)));
    let bounds: Vec<_> = bounds.map(|bound| Some(bound?.bits)).collect::<Option<_>>()?;
    Some(ValueRule::InRanges(bounds.as_chunks().0.to_vec()))
}

/// The rule that an attribute and the attachment of the same name both give.
fn value_rule(name: &str, argument: &[u8], ty: &FlatType) -> Option<ValueRule> {
    let bytes = || {
        let tokens = Tokens::of(argument);
        (0..tokens.len()).find_map(|at| number(tokens.text(at))).map(|bytes| bytes as u64)
    };
    let is_pointer = ty.lanes.iter().all(|lane| lane.is_pointer());
    let is_float = ty.lanes.iter().all(|lane| matches!(lane, ScalarType::Float(_)));
    Some(match name {
        "noundef" => ValueRule::NoUndef,
        "range" => ranges(argument, ty)?,
        "nofpclass" if is_float => ValueRule::NotInClasses(
            text(argument).split(' ').fold(0, |all, it| all | class_mask(it)),
        ),
        "nonnull" if is_pointer => ValueRule::NonNull,
        "align" if is_pointer => ValueRule::Aligned(bytes()?),
        "dereferenceable" | "dereferenceable_or_null" if is_pointer => {
            ValueRule::Dereferenceable { bytes: bytes()?, or_null: name.ends_with("null") }
        }
        _ => return None,
    })
}

impl<'a> Lowering<'a> {
    /// Counts an assumption, so that those which the new function gains can be named.
    pub(super) fn assume(&mut self, shown: &str, place: &str, in_full: &str) {
        let key = (format!("`{shown}` on {place}"), in_full.to_owned());
        *self.assumptions.entry(key).or_default() += 1;
    }

    /// The meaning of the attributes of a value of type `ty` or, without one, of a function.
    pub(super) fn attributes(
        &mut self,
        lists: &[&Attributes<'a>],
        ty: Option<&FlatType>,
        place: &str,
    ) -> AttributeMeaning {
        let mut meaning = AttributeMeaning::default();
        if ty.is_none() {
            meaning
                .promises
                .extend(lists.iter().flat_map(|it| memory_promises(memory_effects(it))));
        }
        let mut all: Vec<_> = lists.iter().flat_map(|list| list.iter()).collect();
        all.sort_unstable();
        all.dedup();
        for (name, argument) in all {
            let name = text(unquoted(name));
            let is_off = argument == b"\"false\"" && is_listed(PROMISES, &name);
            let is_function_alignment = ty.is_none() && name == "align";
            let is_hint = is_listed(HINTS, &name) || LINKAGES.contains(&name.as_str());
            if is_hint || name.starts_with('!') || is_off || is_function_alignment {
                continue;
            }
            let shown = match (name.as_str(), argument) {
                ("nocapture", _) => "captures(none)".to_owned(),
                (_, b"") => name.clone(),
                ("align", _) => format!("align {}", text(argument)),
                _ => format!("{name}({})", String::from_utf8_lossy(argument)),
            };
            if self.add_attribute(&mut meaning, &name, argument, ty) {
                self.assume(&shown, place, "");
            }
        }
        meaning.sorted()
    }

    /// Whether the attribute is an assumption.
    fn add_attribute(
        &mut self,
        meaning: &mut AttributeMeaning,
        name: &str,
        argument: &'a [u8],
        ty: Option<&FlatType>,
    ) -> bool {
        if let Some(rule) = ty.and_then(|ty| value_rule(name, argument, ty)) {
            meaning.rules.push(rule);
            return true;
        } else if ty.is_none() && is_listed(MEMORY_ATTRIBUTES, name) {
            return true;
        }
        meaning.rules.extend(match name {
            "readnone" => vec![ValueRule::NotRead, ValueRule::NotWritten],
            "readonly" => vec![ValueRule::NotWritten],
            "writeonly" => vec![ValueRule::NotRead],
            "noalias" | "sret" => vec![ValueRule::NoAlias],
            "returned" => vec![ValueRule::Returned],
            "dead_on_return" => vec![ValueRule::DeadOnReturn],
            "byval" => self.stride(argument).map(ValueRule::ByValue).into_iter().collect(),
            _ => vec![],
        });
        let in_full = format!("{name} {}", self.portable_text(argument)).trim_end().to_owned();
        match name {
            "readnone" => meaning.promises.extend(["readonly".into(), "writeonly".into()]),
            "nocapture" => meaning.promises.push("captures none".into()),
            "readonly" | "writeonly" | "captures" | "range" | "nofpclass" | "nonnull" => {
                meaning.promises.push(in_full);
            }
            _ if is_listed(PROMISES, name) || name.starts_with("amdgpu-no-") => {
                meaning.promises.push(in_full);
            }
            _ => {
                meaning.fixed.push(in_full);
                return false;
            }
        }
        true
    }

    /// The meaning of the attachments of an instruction whose result has type `ty`.
    pub(super) fn attachments(
        &mut self,
        function: &Function<'a>,
        instruction: Instruction,
        ty: &FlatType,
        place: &str,
    ) -> AttributeMeaning {
        let mut meaning = AttributeMeaning::default();
        for (kind, node) in function.attachments(instruction) {
            let name = text(&kind[1..]);
            let in_full = if is_listed(HINT_ATTACHMENTS, &name) {
                continue;
            } else if name == "llvm.loop" {
                let items = self.module.metadata_items(node).into_iter();
                let properties =
                    text(&items.map(|it| self.module.metadata(it)).collect::<Vec<_>>().concat());
                let promised = ["mustprogress", "parallel_accesses"].into_iter();
                for promise in promised.filter(|promise| properties.contains(promise)) {
                    self.assume(promise, "a loop", "");
                    meaning.promises.push(promise.to_owned());
                }
                continue;
            } else if let Some(rule) = value_rule(&name, self.module.metadata(node), ty) {
                meaning.rules.push(rule);
                text(self.module.metadata(node))
            } else {
                let in_full = format!("!{name} {}", self.portable_text(node));
                meaning.promises.push(in_full.clone());
                in_full
            };
            self.assume(&text(kind), place, &in_full);
        }
        meaning.sorted()
    }
}
