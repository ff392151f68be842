//! Runs instructions: chooses the instruction set, walks the outer loops, and picks a kernel for the inner two.
//!
//! # Safety
//!
//! Every kernel trusts its nest: each address that it reaches, and unless the nest is exact the seven cells after it,
//! lie in the buffer; the output overlaps no argument; and in a vector kernel each inner stride is 0 or 1. A fold's
//! arguments all run along its inner loop, except that one side of a dot product may not if the output does.

use std::sync::LazyLock;

use pulp::{Arch, Simd, WithSimd};

use super::nest::{Kernel, Loop, Nest, OPERANDS};
use super::scalar;
use super::vector::Walk;
use crate::model::tensor::{Fold, Map};
use crate::term::{Binary, Comparison, Unary};

const NONE: f64 = f64::NEG_INFINITY;

/// The widest instructions that the processor has, unless `WHICHONE_SIMD` asks for `avx2` or `scalar`.
static ARCH: LazyLock<Arch> = LazyLock::new(|| match std::env::var("WHICHONE_SIMD").as_deref() {
    Ok("scalar") => Arch::Scalar,
    #[cfg(target_arch = "x86_64")]
    Ok("avx2") => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
    _ => Arch::new(),
});

#[derive(Clone, Copy)]
pub struct Instruction {
    pub nest: u32,
    /// Where the output and the arguments start.
    pub at: [u32; OPERANDS],
    /// False if a fold is to carry on from what its output holds.
    pub is_fresh: bool,
}

/// The start of the buffer.
#[derive(Clone, Copy)]
pub struct Memory(pub *mut f64);

// SAFETY: threads that share it run the parts of one tiling, which write to separate cells.
unsafe impl Sync for Memory {}
// SAFETY: likewise.
unsafe impl Send for Memory {}

/// Where each operand stands.
#[derive(Clone, Copy)]
pub struct Cursor(pub [*mut f64; OPERANDS]);

impl Cursor {
    #[inline(always)]
    pub fn step(self, along: &Loop, steps: usize) -> Cursor {
        let moved = |operand: usize| self.0[operand].wrapping_add(along.strides[operand] * steps);
        Cursor([moved(0), moved(1), moved(2), moved(3)])
    }
}

/// The two innermost loops of a nest. Only [`run`] makes one, and its caller vouches for the addresses.
pub struct Block<'a> {
    pub nest: &'a Nest,
    pub start: Cursor,
    pub is_fresh: bool,
}

/// Runs instructions in order.
///
/// # Safety
///
/// They come from one plan, and `memory` is a buffer of that plan's length that nothing else is using.
pub unsafe fn run(nests: &[Nest], instructions: &[Instruction], memory: Memory) {
    struct Run<'a>(&'a [Nest], &'a [Instruction], Memory);
    impl WithSimd for Run<'_> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            for &Instruction { nest, at, is_fresh } in self.1 {
                let nest = &self.0[nest as usize];
                let start = Cursor(at.map(|at| self.2.0.wrapping_add(at as usize)));
                for mut rest in 0..nest.blocks {
                    let mut block = Block { nest, start, is_fresh };
                    for outer in nest.outer.iter().rev() {
                        block.start = block.start.step(outer, rest % outer.len);
                        block.is_fresh &= !outer.is_summed() || rest % outer.len == 0;
                        rest /= outer.len;
                    }
                    block.run(simd);
                }
            }
        }
    }
    ARCH.dispatch(Run(nests, instructions, memory));
}

/// Keeps a kernel in a function of its own, where it has all the registers and its loops are optimised alone.
#[inline(never)]
fn apart<S: Simd>(simd: S, kernel: impl FnOnce()) {
    simd.vectorize(kernel);
}

impl Block<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S) {
        macro_rules! walk {
            ($($call:tt)*) => { apart(simd, #[inline(always)] move || Walk::new(simd, self).$($call)*) };
        }
        macro_rules! map {
            (|$($name:ident),*| $body:expr) => {
                walk!(map(#[inline(always)] |[$($name),*]| $body, #[inline(always)] |[$($name),*]| $body))
            };
        }
        macro_rules! fold {
            ($kind:expr) => {
                if self.nest.inner.is_summed() {
                    walk!(knowing([1, 1]).fold_rows($kind))
                } else {
                    walk!(knowing([1, 1]).fold_columns($kind))
                }
            };
        }
        let map = match self.nest.kernel {
            Kernel::Map(map) => map,
            Kernel::Fold(Fold::Sum) => return fold!(Fold::Sum),
            Kernel::Fold(Fold::Product) => return fold!(Fold::Product),
            Kernel::Fold(Fold::Max) => return fold!(Fold::Max),
            Kernel::Fold(Fold::Peak) => return fold!(Fold::Peak),
            Kernel::Fold(Fold::Dot) => {
                return match self.nest.inner.strides {
                    [1, 0, 1, _] => walk!(knowing([0, 1]).fold_columns(Fold::Dot)),
                    [1, 1, 0, _] => walk!(knowing([1, 0]).fold_columns(Fold::Dot)),
                    _ => fold!(Fold::Dot),
                };
            }
            Kernel::Mend => {
                return apart(
                    simd,
                    #[inline(always)]
                    || scalar::mend(self),
                );
            }
            _ => return scalar::run(self),
        };
        match map {
            Map::Copy if self.nest.inner.strides[1] <= 1 => map!(|a| a),
            Map::Join => map!(|a, b| a.is(NONE).or(b.is(NONE)).choose(a.all(NONE), a + b)),
            Map::Over => map!(|a, b| a.is(NONE).choose(a, a - b)),
            Map::ExpShifted => map!(|a, b| (a - b).exp()),
            Map::LogShifted => map!(|a, b, c| a.log() + (b + c)),
            Map::Select => map!(|a, b, c| a.is(0.0).choose(c, a.equal(a).choose(b, a))),
            Map::Binary(Binary::Add) => map!(|a, b| a + b),
            Map::Binary(Binary::Subtract) => map!(|a, b| a - b),
            Map::Binary(Binary::Multiply) => map!(|a, b| a.times(b)),
            Map::Binary(Binary::Divide) => map!(|a, b| a / b),
            Map::Binary(Binary::Remainder) if self.nest.exact || self.nest.inner.len >= 4 * S::F64_LANES => {
                map!(|a, b| a.remainder(b));
            }
            Map::Binary(Binary::Max) => map!(|a, b| a.max(b)),
            Map::Binary(Binary::Min) => map!(|a, b| -(-a).max(-b)),
            // A comparison with NaN is NaN, so that a missing number cannot pass for false.
            Map::Compare(comparison) => map!(|a, b| {
                let holds = match comparison {
                    Comparison::Equal => a.equal(b),
                    Comparison::NotEqual => a.less(b).or(b.less(a)),
                    Comparison::Less => a.less(b),
                    Comparison::LessOrEqual => a.at_most(b),
                    Comparison::Greater => b.less(a),
                    Comparison::GreaterOrEqual => b.at_most(a),
                };
                a.less(b).or(b.at_most(a)).choose(holds.number(), a.all(f64::NAN))
            }),
            Map::Unary(Unary::Negate) => map!(|a| -a),
            Map::Unary(Unary::Abs) => map!(|a| a.abs()),
            Map::Unary(Unary::Exp) => map!(|a| a.exp()),
            Map::Unary(Unary::Log) => map!(|a| a.log()),
            Map::Unary(Unary::Sin) => map!(|a| a.sine(0.0)),
            Map::Unary(Unary::Cos) => map!(|a| a.sine(1.0)),
            Map::Unary(Unary::Sqrt) => map!(|a| a.sqrt()),
            Map::Unary(Unary::Floor) => map!(|a| a.each(f64::floor)),
            Map::Unary(Unary::Sigmoid) => map!(|a| a.all(1.0) / ((-a).exp() + 1.0)),
            Map::Unary(Unary::Softplus) => map!(|a| a.softplus()),
            Map::Unary(Unary::Tanh) => map!(|a| a.all(1.0) - a.all(2.0) / ((a + a).exp() + 1.0)),
            Map::Copy | Map::Unary(_) | Map::Binary(_) => scalar::run(self),
        }
    }
}
