//! Constants, and the globals that they name.

use super::instructions::WrittenOperation;
use super::{Lowered, Lowering, LoweringError, text};
use crate::behaviour::form::{GlobalObject, OperandSource, TypedOperand};
use crate::ir::{Constant, Name, SymbolKind, Typed, Value};
use crate::semantics::{Number, ScalarType};
use crate::syntax::{Kind, Tokens, contains};
use num_bigint::BigUint;

impl<'a> Lowering<'a> {
    /// An operand, which must have the type that is written before it.
    pub(super) fn operand(&mut self, (ty, value): Typed<'a>) -> Lowered<TypedOperand> {
        let flat = self.flat_type(ty);
        let source = match value {
            Value::Constant(written) => self.constant(ty, written)?,
            _ => match self.registers.get(&value) {
                Some(&(register, defined)) => {
                    // The type of what an unknown instruction gives shows only where it is used.
                    if defined.is_empty() {
                        return Err(LoweringError::Unsupported("an instruction is not LLVM's"));
                    } else if self.flat_type(defined) != flat {
                        let (written, defined) = (text(ty), text(defined));
                        return Err(
                            self.invalid(format!("an operand is `{defined}`, not `{written}`"))
                        );
                    }
                    OperandSource::Register(register)
                }
                None => return Err(self.invalid("an operand is not defined where it is used")),
            },
        };
        Ok(TypedOperand { ty: flat, source, rules: Vec::new() })
    }

    pub(super) fn literal(&mut self, ty: &'a [u8], value: u64) -> TypedOperand {
        let source = OperandSource::Literal(value.into());
        TypedOperand { ty: self.flat_type(ty), source, rules: Vec::new() }
    }

    fn constant(&mut self, ty: &'a [u8], written: &'a [u8]) -> Lowered<OperandSource> {
        let flat = self.flat_type(ty);
        let is_pointer = matches!(flat.lanes[..], [ScalarType::Pointer { .. }]);
        Ok(match written {
            b"undef" => OperandSource::Undef,
            b"poison" => OperandSource::Poison,
            b"zeroinitializer" | b"null" => OperandSource::Literal(BigUint::ZERO),
            [b'@', ..] if is_pointer => OperandSource::Global(self.global(written)?),
            _ if written.starts_with(b"blockaddress") => {
                return Err(LoweringError::Unsupported("it takes the address of a block"));
            }
            _ if flat.is_opaque()
                && let Constant::Splat(parts) = Constant::read(written)
                && let [only] = parts[..] =>
            {
                OperandSource::Splat(Box::new(self.operand(only)?))
            }
            _ if flat.is_opaque() => self.opaque_constant(written)?,
            [b'c', quoted @ ..] if quoted.starts_with(b"\"") => {
                let bytes = Name::of(quoted).text().to_vec();
                if bytes.len() != flat.lanes.len() || flat.size != Some(bytes.len() as u64) {
                    return Err(self.invalid("a string does not fit its type"));
                }
                OperandSource::Elements(
                    bytes.iter().map(|&it| self.literal(b"i8", it.into())).collect(),
                )
            }
            _ => match Constant::read(written) {
                Constant::Aggregate(parts) | Constant::Splat(parts) => {
                    let elements: Vec<_> =
                        parts.iter().map(|&part| self.operand(part)).collect::<Lowered<_>>()?;
                    let lanes = elements.iter().flat_map(|element| &element.ty.lanes);
                    let times = if written.starts_with(b"splat") { flat.lanes.len() } else { 1 };
                    if !(0..times).flat_map(|_| lanes.clone()).eq(&flat.lanes) {
                        return Err(self.invalid("a constant does not fit its type"));
                    }
                    OperandSource::Elements(elements)
                }
                Constant::Expression(operation) => {
                    let tokens = Tokens::of(written);
                    let words = (0..tokens.len()).take_while(|&at| tokens.kind(at) == Kind::Word);
                    let words = words.map(|at| tokens.text(at)).collect();
                    let expression = WrittenOperation { operation, words, indices: Vec::new() };
                    match self.computation(&expression, ty)? {
                        Some(lowered) => OperandSource::Expression(Box::new(lowered)),
                        None => self.opaque_constant(written)?,
                    }
                }
                Constant::Leaf => {
                    match ScalarType::named(ty).and_then(|it| Number::read(it, written)) {
                        Some(number) => OperandSource::Literal(number.bits),
                        None => self.opaque_constant(written)?,
                    }
                }
            },
        })
    }

    /// The globals in it are lowered all the same, so that a change in what they hold is seen.
    fn opaque_constant(&mut self, written: &'a [u8]) -> Lowered<OperandSource> {
        let tokens = Tokens::of(written);
        let mut identity = self.portable_text(written);
        for at in (0..tokens.len()).filter(|&at| tokens.kind(at) == Kind::Global) {
            identity += &self.global(tokens.text(at))?;
        }
        Ok(OperandSource::Opaque(identity))
    }

    /// The key of a global. A constant whose address does not matter is known by what it holds,
    /// since its name, such as `@.str.1`, often changes.
    fn global(&mut self, written: &'a [u8]) -> Lowered<String> {
        let name = text(&Name::of(written).spelled("@"));
        let Some(symbol) = self.module.symbol(written) else {
            return Err(self.invalid(format!("`{name}` is not defined")));
        };
        let has = |word| symbol.attributes.has(word);
        let is_exact = symbol.is_definition && !symbol.is_interposable();
        let is_fixed = has("constant") && is_exact && !has("externally_initialized");
        let contents = self.module.initializer(symbol).filter(|_| is_fixed);
        let key = match contents {
            Some(contents) if has("unnamed_addr") && !contains(contents, "@") => {
                format!("{} {}", self.flat_type(symbol.ty).name, self.portable_text(contents))
            }
            _ => name.clone(),
        };
        if !self.globals.contains_key(&key) {
            let is_function = symbol.kind == SymbolKind::Function;
            let layout = self.module.layout(symbol.ty);
            let implied = layout.as_ref().map_or(1, |layout| layout.alignment);
            let object = GlobalObject {
                is_in_both: key != name || self.other.symbol(written).is_some(),
                name,
                size: layout.map_or(0, |layout| layout.size),
                alignment: symbol
                    .attributes
                    .alignment()
                    .filter(|_| !is_function)
                    .unwrap_or(implied),
                may_be_larger: !is_exact || is_function,
                is_indirect: symbol.kind == SymbolKind::Alias || has("extern_weak"),
                is_function,
                is_constant: has("constant"),
                is_local: symbol.is_local(),
                contents: None,
            };
            self.globals.insert(key.clone(), object);
            self.unread_constants.extend(contents.map(|it| (key.clone(), symbol.ty, it)));
        }
        Ok(key)
    }

    /// Lowers what each constant holds, which may name more of them.
    pub(super) fn read_constants(&mut self) -> Lowered<()> {
        while let Some((key, ty, written)) = self.unread_constants.pop() {
            let contents = self.operand((ty, Value::Constant(written)))?;
            self.globals.entry(key).or_default().contents = Some(contents);
        }
        Ok(())
    }
}
