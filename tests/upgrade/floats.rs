//! Float literals, held against what LLVM 23 prints for them.

use crate::real_llvm::required;
use crate::{migration, run};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::fs;
use std::path::Path;
use std::process::Command;

const EACH_TYPE: usize = 150;

/// Bits that are often special: zero, subnormal, infinite, a NaN, a power of two or a short fraction.
fn bits(random: &mut TestRng, exponent_bits: u32, fraction_bits: u32) -> u128 {
    let mut draw = |bits: u32| {
        (u128::from(random.next_u64()) << 64 | u128::from(random.next_u64())) & ((1 << bits) - 1)
    };
    let highest = (1 << exponent_bits) - 1;
    let exponent = match draw(3) {
        0 => 0,
        1 => highest,
        2 | 3 => draw(exponent_bits),
        _ => highest / 2 - 8 + draw(4),
    };
    let fraction = match draw(3) {
        0 => 0,
        1 => draw(3),
        2..=4 => draw(6) << (fraction_bits - 6),
        _ => draw(fraction_bits),
    };
    (draw(1) << exponent_bits | exponent) << fraction_bits | fraction
}

/// The double that spells a float, with a NaN's bits as they are.
fn widened(bits: u32) -> u64 {
    match f32::from_bits(bits) {
        value if value.is_nan() => {
            u64::from(bits >> 31) << 63 | 0x7ff << 52 | u64::from(bits & 0x7f_ffff) << 29
        }
        value => f64::from(value).to_bits(),
    }
}

/// A constant of each type, as LLVM 22 writes them.
fn constants(random: &mut TestRng) -> Vec<String> {
    let short: f64 =
        format!("{}e{}", random.next_u32() % 100_000, (random.next_u32() % 60) as i32 - 30)
            .parse()
            .unwrap();
    let extended = bits(random, 15, 63);
    let integer_bit = u128::from(extended >> 63 & 0x7fff != 0) << 63;
    let first = bits(random, 11, 52);
    let second = if random.next_u32().is_multiple_of(2) { 0 } else { bits(random, 11, 52) };
    vec![
        format!("half 0xH{:04X}", bits(random, 5, 10)),
        format!("bfloat 0xR{:04X}", bits(random, 8, 7)),
        format!("float 0x{:016X}", widened(bits(random, 8, 23) as u32)),
        format!("float 0x{:016X}", widened((short as f32).to_bits())),
        format!("double 0x{:016X}", bits(random, 11, 52)),
        format!("double 0x{:016X}", short.to_bits()),
        format!(
            "x86_fp80 0xK{:020X}",
            extended >> 63 << 64 | integer_bit | extended & ((1 << 63) - 1)
        ),
        format!("fp128 0xL{:032X}", bits(random, 15, 112).rotate_left(64)),
        format!("ppc_fp128 0xM{first:016X}{second:016X}"),
    ]
}

#[test]
fn literals_come_out_as_llvm_23_prints_them() {
    let Some(llvm) = required(23) else { return };
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[23; 32]);
    let all = (0..EACH_TYPE).flat_map(|_| constants(&mut random));
    let old: String =
        all.enumerate().map(|(index, it)| format!("@g{index} = global {it}\n")).collect();
    let scratch = tempfile::tempdir().unwrap();
    let printed = |module: &str| {
        fs::write(scratch.path().join("floats.ll"), module).unwrap();
        let done = Command::new(llvm.join("opt"))
            .args(["-S", "floats.ll"])
            .current_dir(&scratch)
            .output()
            .unwrap();
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        String::from_utf8(done.stdout)
            .unwrap()
            .lines()
            .skip(3)
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let checks: String = old.lines().map(|line| format!("; CHECK: {line}\n")).collect();
    let test = format!("; RUN: opt -S %s | FileCheck %s\n{checks}{old}");
    let (new, expected) =
        (run(&migration(23, None), Path::new("floats.ll"), test.as_bytes()).0, printed(&old));
    let checks: Vec<_> = new.lines().filter_map(|line| line.strip_prefix("; CHECK: ")).collect();
    assert_eq!(checks.len(), expected.len());
    let wrong: Vec<_> = old
        .lines()
        .zip(checks)
        .zip(&expected)
        .filter(|((_, new), expected)| new != expected)
        .collect();
    assert!(
        wrong.is_empty(),
        "{} are wrong, such as {:#?}",
        wrong.len(),
        &wrong[..wrong.len().min(10)]
    );
    assert!(printed(&new) == expected, "a literal of the input has changed its value");
}
