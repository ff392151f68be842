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

#[derive(Clone, Copy)]
pub struct Lanes<S: Simd>(pub S, pub S::f64s);

macro_rules! operators {
    ($($name:ident $method:ident $vector:ident),*) => {$(
        impl<S: Simd> $name for Lanes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Lanes(self.0, self.0.$vector(self.1, other.1))
            }
        }
        impl<S: Simd> $name<f64> for Lanes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(self.all(other))
            }
        }
    )*};
}
operators!(Add add add_f64s, Sub sub sub_f64s, Mul mul mul_f64s, Div div div_f64s);

impl<S: Simd> Neg for Lanes<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Lanes(self.0, self.0.neg_f64s(self.1))
    }
}

/// The lanes in which a comparison holds.
#[derive(Clone, Copy)]
pub struct Mask<S: Simd>(S, S::m64s);

impl<S: Simd> Mask<S> {
    #[inline(always)]
    pub fn choose(self, then: Lanes<S>, otherwise: Lanes<S>) -> Lanes<S> {
        Lanes(self.0, self.0.select_f64s(self.1, then.1, otherwise.1))
    }

    #[inline(always)]
    pub fn or(self, other: Self) -> Self {
        Mask(self.0, self.0.or_m64s(self.1, other.1))
    }

    #[inline(always)]
    pub fn everywhere(self) -> bool {
        self.0.first_true_m64s(self.0.not_m64s(self.1)) >= S::F64_LANES
    }

    #[inline(always)]
    pub fn number(self) -> Lanes<S> {
        self.choose(Lanes::splat(self.0, 1.0), Lanes::splat(self.0, 0.0))
    }
}

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    pub fn splat(simd: S, number: f64) -> Self {
        Lanes(simd, simd.splat_f64s(number))
    }

    /// A vector like this one with the number in every lane.
    #[inline(always)]
    pub fn all(self, number: f64) -> Self {
        Lanes::splat(self.0, number)
    }

    #[inline(always)]
    pub fn numbers(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(std::slice::from_mut(&mut self.1))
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
    pub fn equal(self, other: Self) -> Mask<S> {
        Mask(self.0, self.0.equal_f64s(self.1, other.1))
    }

    #[inline(always)]
    pub fn is(self, number: f64) -> Mask<S> {
        self.equal(self.all(number))
    }

    #[inline(always)]
    pub fn less(self, other: Self) -> Mask<S> {
        Mask(self.0, self.0.less_than_f64s(self.1, other.1))
    }

    #[inline(always)]
    pub fn at_most(self, other: Self) -> Mask<S> {
        Mask(self.0, self.0.less_than_or_equal_f64s(self.1, other.1))
    }

    /// `self * factor + addend`.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        Lanes(self.0, self.0.mul_add_e_f64s(self.1, factor.1, addend.1))
    }

    /// The product, where zero times anything is zero.
    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        self.is(0.0).or(other.is(0.0)).choose(self.all(0.0), self * other)
    }

    /// The greater; either, if one is NaN.
    #[inline(always)]
    pub fn quick_max(self, other: Self) -> Self {
        Lanes(self.0, self.0.max_f64s(self.1, other.1))
    }

    /// The greater; NaN, if one is.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.less(other).choose(other, other.at_most(self).choose(self, self.all(f64::NAN)))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Lanes(self.0, self.0.abs_f64s(self.1))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Lanes(self.0, self.0.sqrt_f64s(self.1))
    }

    /// A polynomial of 12 coefficients, lowest first, summed as a tree to shorten the chain of dependent steps.
    #[inline(always)]
    fn polynomial(self, c: [f64; 12]) -> Self {
        let square = self * self;
        let fourth = square * square;
        self.cubic(&c[8..], square).mul_add(fourth, self.cubic(&c[4..], square)).mul_add(fourth, self.cubic(&c, square))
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

    /// `ln x = n ln 2 + 2 atanh((m - 1) / (m + 1))`, with `m` within a factor √2 of 1.
    #[inline(always)]
    pub fn log(self) -> Self {
        /// 2/1, 2/3, 2/5, …
        const SERIES: [f64; 12] = {
            let (mut series, mut k) = ([0.0; 12], 0);
            while k < 12 {
                series[k] = 2.0 / (2 * k + 1) as f64;
                k += 1;
            }
            series
        };
        const LEAST: u64 = FRAC_1_SQRT_2.to_bits();
        let is_tiny = self.less(self.all(f64::MIN_POSITIVE));
        let normal = is_tiny.choose(self * (1u64 << 54) as f64, self);
        let shifted = normal.each_bits(|bits| bits.wrapping_add(1f64.to_bits() - LEAST));
        let bias = is_tiny.choose(self.all(ROUNDER + 1023.0 + 54.0), self.all(ROUNDER + 1023.0));
        let n = shifted.each_bits(|bits| bits >> 52 | ROUNDER.to_bits()) - bias;
        let m = shifted.each_bits(|bits| (bits & ((1 << 52) - 1)) + LEAST);
        let s = (m - 1.0) / (m + 1.0);
        let result = n.mul_add(self.all(LN_2_HIGH), (s * s).polynomial(SERIES).mul_add(s, n * LN_2_LOW));
        let special = self.is(0.0).choose(self.all(f64::NEG_INFINITY), self.all(f64::NAN));
        self.all(0.0).less(self).choose(self.is(f64::INFINITY).choose(self, result), special)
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
        if !self.abs().less(self.all(1e6)).everywhere() {
            return self.each(|x| if quarters == 0.0 { x.sin() } else { x.cos() });
        }
        let rounded = self.mul_add(self.all(FRAC_1_PI), self.all(quarters / 2.0)) + ROUNDER;
        let turns = rounded - ROUNDER - quarters / 2.0;
        let r = self - turns * PI_PARTS[0] - turns * PI_PARTS[1] - turns * PI_PARTS[2];
        (r * r).polynomial(SERIES) * r * rounded.each_bits(|n| n << 63 | 1f64.to_bits())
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
        let result = Lanes(self.0, self.0.mul_add_f64s((-quotient).1, divisor.1, self.1));
        // It is exact unless the division rounded up to a whole number, or overflowed.
        let is_sound = self.all(0.0).at_most(result * self).number() * result.abs().less(divisor.abs()).number();
        if is_sound.is(1.0).everywhere() {
            return result;
        }
        self.numbers().iter_mut().zip(divisor.numbers()).for_each(|(number, divisor)| *number %= *divisor);
        self
    }
}
