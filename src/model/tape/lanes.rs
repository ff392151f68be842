//! A vector of numbers, and the functions of it that kernels use.
//!
//! Everything is inlined, so that it is compiled for the instruction set that `kernels::run` chooses.

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LOG2_E};
use std::ops::{Add, Div, Mul, Neg, Sub};

use pulp::Simd;

/// ln 2 in two parts, the first short enough that its product with an exponent is exact.
const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
/// π in three parts, likewise.
#[allow(clippy::approx_constant)]
const PI_PARTS: [f64; 3] = [3.141592651605606, 1.9841871548575973e-09, 4.503483548312435e-18];
/// Adding this leaves a small number's nearest integer in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// `K` vectors. With more than one, the steps of a long function alternate between them, and so overlap in time.
#[derive(Clone, Copy)]
pub struct Lanes<S: Simd, const K: usize = 1>(pub S, pub [S::f64s; K]);

/// An array of `K` vectors. Unlike `array::from_fn`, it is sure to be inlined.
macro_rules! vectors {
    (|$k:ident| $vector:expr) => {{
        let $k = 0;
        let mut vectors = [$vector; K];
        for ($k, vector) in vectors.iter_mut().enumerate().skip(1) {
            *vector = $vector;
        }
        vectors
    }};
}
pub(super) use vectors;

macro_rules! operators {
    ($($name:ident $method:ident $vector:ident),*) => {$(
        impl<S: Simd, const K: usize> $name for Lanes<S, K> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Lanes(self.0, vectors!(|k| self.0.$vector(self.1[k], other.1[k])))
            }
        }
        impl<S: Simd, const K: usize> $name<f64> for Lanes<S, K> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(self.all(other))
            }
        }
    )*};
}
operators!(Add add add_f64s, Sub sub sub_f64s, Mul mul mul_f64s, Div div div_f64s);

impl<S: Simd, const K: usize> Neg for Lanes<S, K> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Lanes(self.0, vectors!(|k| self.0.neg_f64s(self.1[k])))
    }
}

/// The lanes in which a comparison holds.
#[derive(Clone, Copy)]
pub struct Mask<S: Simd, const K: usize>(S, [S::m64s; K]);

impl<S: Simd, const K: usize> Mask<S, K> {
    #[inline(always)]
    pub fn choose(self, then: Lanes<S, K>, otherwise: Lanes<S, K>) -> Lanes<S, K> {
        Lanes(self.0, vectors!(|k| self.0.select_f64s(self.1[k], then.1[k], otherwise.1[k])))
    }

    #[inline(always)]
    pub fn or(self, other: Self) -> Self {
        Mask(self.0, vectors!(|k| self.0.or_m64s(self.1[k], other.1[k])))
    }

    #[inline(always)]
    pub fn and(self, other: Self) -> Self {
        Mask(self.0, vectors!(|k| self.0.and_m64s(self.1[k], other.1[k])))
    }

    #[inline(always)]
    pub fn everywhere(self) -> bool {
        let mut all = self.1[0];
        for mask in self.1 {
            all = self.0.and_m64s(all, mask);
        }
        self.0.first_true_m64s(self.0.not_m64s(all)) >= S::F64_LANES
    }

    #[inline(always)]
    pub fn number(self) -> Lanes<S, K> {
        self.choose(Lanes::splat(self.0, 1.0), Lanes::splat(self.0, 0.0))
    }
}

impl<S: Simd, const K: usize> Lanes<S, K> {
    #[inline(always)]
    pub fn splat(simd: S, number: f64) -> Self {
        Lanes(simd, [simd.splat_f64s(number); K])
    }

    /// A vector like this one with the number in every lane.
    #[inline(always)]
    pub fn all(self, number: f64) -> Self {
        Lanes::splat(self.0, number)
    }

    #[inline(always)]
    pub fn numbers(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(&mut self.1)
    }

    /// Applies a function lane by lane. The compiler turns simple ones into one instruction.
    #[inline(always)]
    pub fn each(mut self, function: impl Fn(f64) -> f64) -> Self {
        for number in self.numbers() {
            *number = function(*number);
        }
        self
    }

    #[inline(always)]
    fn each_bits(self, function: impl Fn(u64) -> u64) -> Self {
        self.each(
            #[inline(always)]
            |number| f64::from_bits(function(number.to_bits())),
        )
    }

    #[inline(always)]
    pub fn equal(self, other: Self) -> Mask<S, K> {
        Mask(self.0, vectors!(|k| self.0.equal_f64s(self.1[k], other.1[k])))
    }

    #[inline(always)]
    pub fn is(self, number: f64) -> Mask<S, K> {
        self.equal(self.all(number))
    }

    #[inline(always)]
    pub fn less(self, other: Self) -> Mask<S, K> {
        Mask(self.0, vectors!(|k| self.0.less_than_f64s(self.1[k], other.1[k])))
    }

    #[inline(always)]
    pub fn at_most(self, other: Self) -> Mask<S, K> {
        Mask(self.0, vectors!(|k| self.0.less_than_or_equal_f64s(self.1[k], other.1[k])))
    }

    #[inline(always)]
    pub fn has_nan(self) -> bool {
        !self.equal(self).everywhere()
    }

    /// The first few lanes of a vector like this one.
    #[inline(always)]
    pub fn first(self, count: usize) -> Mask<S, K> {
        let mut lanes = self;
        lanes.numbers().iter_mut().enumerate().for_each(|(lane, number)| *number = lane as f64);
        lanes.less(self.all(count as f64))
    }

    /// `self * factor + addend`.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        Lanes(self.0, vectors!(|k| self.0.mul_add_e_f64s(self.1[k], factor.1[k], addend.1[k])))
    }

    /// The product, where zero times anything is zero.
    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        self.is(0.0).or(other.is(0.0)).choose(self.all(0.0), self * other)
    }

    /// The greater; either, if one is NaN.
    #[inline(always)]
    pub fn quick_max(self, other: Self) -> Self {
        Lanes(self.0, vectors!(|k| self.0.max_f64s(self.1[k], other.1[k])))
    }

    /// The greater; NaN, if one is.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.less(other).choose(other, other.at_most(self).choose(self, self.all(f64::NAN)))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Lanes(self.0, vectors!(|k| self.0.abs_f64s(self.1[k])))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Lanes(self.0, vectors!(|k| self.0.sqrt_f64s(self.1[k])))
    }

    /// A polynomial of 8 or 12 coefficients, lowest first, summed as a tree to shorten the chain of dependent steps.
    #[inline(always)]
    fn polynomial<const N: usize>(self, c: [f64; N]) -> Self {
        let square = self * self;
        let fourth = square * square;
        let middle = self.cubic(&c[4..], square);
        let high = if N > 8 { self.cubic(&c[8..], square).mul_add(fourth, middle) } else { middle };
        high.mul_add(fourth, self.cubic(&c, square))
    }

    #[inline(always)]
    fn cubic(self, c: &[f64], square: Self) -> Self {
        self.mul_add(self.all(c[3]), self.all(c[2])).mul_add(square, self.mul_add(self.all(c[1]), self.all(c[0])))
    }

    /// `e^x = 2^n e^r`, with `|r| ≤ ln 2 / 2`. Results below 1e-307 become zero.
    #[inline(always)]
    pub fn exp(self) -> Self {
        /// 2/1!, 2/2!, …: doubled because the power of two is halved, to keep 2^1024 in range.
        const SERIES: [f64; 12] = {
            let (mut series, mut k) = ([2.0; 12], 1);
            while k < 12 {
                series[k] = series[k - 1] / (k + 1) as f64;
                k += 1;
            }
            series
        };
        let rounded = self.mul_add(self.all(LOG2_E), self.all(ROUNDER));
        let n = rounded - ROUNDER;
        let r = n.mul_add(self.all(-LN_2_LOW), n.mul_add(self.all(-LN_2_HIGH), self));
        let result = r.polynomial(SERIES).mul_add(r, self.all(2.0)) * rounded.each_bits(|n| n.wrapping_add(1022) << 52);
        let result = self.all(709.79).less(self).choose(self.all(f64::INFINITY), result);
        self.less(self.all(-707.0)).choose(self.all(0.0), result)
    }

    #[inline(always)]
    pub fn log(self) -> Self {
        let is_normal = self.all(f64::MIN_POSITIVE).at_most(self);
        if is_normal.and(self.less(self.all(f64::INFINITY))).everywhere() {
            return self.log_of_normal(self.all(0.0));
        }
        let result = is_normal.choose(self, self * (1u64 << 54) as f64);
        let result = result.log_of_normal(is_normal.choose(self.all(0.0), self.all(54.0)));
        let special = self.is(0.0).choose(self.all(f64::NEG_INFINITY), self.all(f64::NAN));
        self.all(0.0).less(self).choose(self.is(f64::INFINITY).choose(self, result), special)
    }

    /// `ln(x / 2^halvings)`, where `ln x = n ln 2 + 2 atanh((m - 1) / (m + 1))` with `m` within a factor √2 of 1.
    #[inline(always)]
    fn log_of_normal(self, halvings: Self) -> Self {
        /// Nearly 2/1, 2/3, 2/5, …: a Chebyshev fit, whose relative error is under 1e-17.
        #[rustfmt::skip]
        const SERIES: [f64; 8] = [
            2.0, 0.666666666666667, 0.39999999999899505, 0.28571428625975487,
            0.2222221113479508, 0.18182889125261723, 0.15331721600556042, 0.14616449685043406,
        ];
        const LEAST: u64 = FRAC_1_SQRT_2.to_bits();
        let shifted = self.each_bits(|bits| bits.wrapping_add(1f64.to_bits() - LEAST));
        let n = shifted.each_bits(|bits| bits >> 52 | ROUNDER.to_bits()) - (halvings + (ROUNDER + 1023.0));
        let m = shifted.each_bits(|bits| (bits & ((1 << 52) - 1)) + LEAST);
        let s = (m - 1.0) / (m + 1.0);
        n.mul_add(self.all(LN_2_HIGH), (s * s).polynomial(SERIES).mul_add(s, n * LN_2_LOW))
    }

    /// `sin(x + quarters π/2)`: the sine for 0 quarters and the cosine for 1. With `x + quarters π/2 = nπ + r` and
    /// `|r| ≤ π/2`, that is `±sin r`.
    #[inline(always)]
    pub fn sine(self, quarters: f64) -> Self {
        /// 1/1!, -1/3!, 1/5!, …
        const SERIES: [f64; 12] = {
            let (mut series, mut k) = ([1.0; 12], 1);
            while k < 12 {
                series[k] = -series[k - 1] / (2 * k * (2 * k + 1)) as f64;
                k += 1;
            }
            series
        };
        let rounded = self.mul_add(self.all(FRAC_1_PI), self.all(quarters / 2.0)) + ROUNDER;
        let turns = rounded - ROUNDER - quarters / 2.0;
        let r = self - turns * PI_PARTS[0] - turns * PI_PARTS[1] - turns * PI_PARTS[2];
        let result = (r * r).polynomial(SERIES) * r * rounded.each_bits(|n| n << 63 | 1f64.to_bits());
        let is_small = self.abs().less(self.all(1e6));
        if is_small.everywhere() {
            return result;
        }
        // A lane's result must not depend on its neighbours, which may be left over from an earlier run.
        is_small.choose(result, self.each(|x| if quarters == 0.0 { x.sin() } else { x.cos() }))
    }

    #[inline(always)]
    pub fn softplus(self) -> Self {
        // The ratio restores what adding 1 rounded away.
        let small = (-self.abs()).exp();
        let sum = small + 1.0;
        self.max(self.all(0.0)) + sum.is(1.0).choose(small, sum.log() * small / (sum - 1.0))
    }

    #[inline(always)]
    pub fn remainder(mut self, mut divisor: Self) -> Self {
        let quotient = (self / divisor).each(f64::trunc);
        let result = Lanes(self.0, vectors!(|k| self.0.mul_add_f64s((-quotient).1[k], divisor.1[k], self.1[k])));
        // It is exact unless the division rounded up to a whole number, or overflowed.
        if self.all(0.0).at_most(result * self).and(result.abs().less(divisor.abs())).everywhere() {
            return result;
        }
        self.numbers().iter_mut().zip(divisor.numbers()).for_each(|(number, divisor)| *number %= *divisor);
        self
    }
}
