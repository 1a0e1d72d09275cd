// Elementwise formulas, written once for `float` and for vectors of floats.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/inline.hpp"

namespace fabia::math {

/// The 32-bit integers with as many lanes as `Real`.
template <class Real>
using IntOf =
    std::conditional_t<std::is_same_v<Real, float>, std::int32_t, decltype(Real{} < Real{})>;

/// The result type of comparing two `Real`s.
template <class Real>
using MaskOf = decltype(Real{} < Real{});

inline constexpr float kLn2 = 0.693147181f;
/// exp(x) and exp(-x) are normal floats up to here, with a margin of a factor of two.
inline constexpr float kMaxExponent = 86.0f;

template <class Real>
FABIA_INLINE Real splat(float x) {
  return x - Real{};
}

template <class Real>
FABIA_INLINE IntOf<Real> to_bits(Real x) {
  return __builtin_bit_cast(IntOf<Real>, x);
}

template <class Real>
FABIA_INLINE Real from_bits(IntOf<Real> bits) {
  return __builtin_bit_cast(Real, bits);
}

template <class Real>
FABIA_INLINE Real to_real(IntOf<Real> n) {
  if constexpr (std::is_same_v<Real, float>) {
    return static_cast<float>(n);
  } else {
    return __builtin_convertvector(n, Real);
  }
}

template <class T>
FABIA_INLINE T min(T a, T b) {
  return a < b ? a : b;
}

template <class T>
FABIA_INLINE T max(T a, T b) {
  return a > b ? a : b;
}

template <class Real>
FABIA_INLINE Real abs(Real x) {
  return from_bits<Real>(to_bits(x) & 0x7fffffff);
}

/// Requires `magnitude` >= 0.
template <class Real>
FABIA_INLINE Real copy_sign(Real magnitude, Real sign) {
  return from_bits<Real>(to_bits(magnitude) | (to_bits(sign) & INT32_MIN));
}

/// min(|x|, limit). Non-negative floats are ordered like integers, whose min is one instruction.
template <class Real>
FABIA_INLINE Real clamp_abs(Real x, float limit) {
  return from_bits<Real>(min(to_bits(abs(x)), to_bits(splat<Real>(limit))));
}

template <class Real, class... Rest>
FABIA_INLINE Real polynomial(Real x, float constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat<Real>(constant);
  } else {
    return polynomial(x, rest...) * x + constant;
  }
}

/// For |x| <= kMaxExponent. Relative error 3e-7.
template <class Real>
FABIA_INLINE Real exp(Real x) {
  constexpr float kRoundingBias =
      12582912.0f;  // 1.5 * 2^23: adding it leaves an integer in the low bits
  const Real shifted = x * 1.44269504f + kRoundingBias;
  const Real n = shifted - kRoundingBias;
  const Real r = (x - n * 0.693359375f) + n * 2.12194440e-4f;  // ln 2 in two parts
  const Real power =
      polynomial(r, 1.0f, 1.0f, 0.499993721f, 0.16666577f, 0.0418756445f, 0.00836317307f);
  return from_bits<Real>(to_bits(power) + (to_bits(shifted) << 23));
}

/// log(1 + x) for 0 <= x <= 1. Relative error 3e-7.
template <class Real>
FABIA_INLINE Real log1p(Real x) {
  return x * polynomial(x, 0.999999781f, -0.499971745f, 0.332719284f, -0.244747742f, 0.176874767f,
                        -0.106850029f, 0.0434938998f, -0.00837115255f);
}

/// A positive normal float is mantissa * 2^exponent, with the mantissa in [1, 2).
template <class Real>
FABIA_INLINE Real mantissa(Real x) {
  return from_bits<Real>((to_bits(x) & 0x007fffff) | 0x3f800000);
}

template <class Real>
FABIA_INLINE IntOf<Real> exponent(Real x) {
  return (to_bits(x) >> 23) - 127;
}

/// log(x * 2^scale) for a positive normal x.
template <class Real>
FABIA_INLINE Real log(Real x, IntOf<Real> scale) {
  return to_real<Real>(exponent(x) + scale) * kLn2 + log1p(mantissa(x) - 1.0f);
}

/// scale * x / sqrt(y) for a positive normal y. Relative error 2e-5. Hardware rsqrt
/// approximations differ between vendors, which would break bitwise reproducibility.
template <class Real>
FABIA_INLINE Real scale_by_rsqrt(float scale, Real x, Real y) {
  const Real estimate = from_bits<Real>(0x5f200000 - (to_bits(y) >> 1));
  return x * estimate *
         polynomial(y * estimate * estimate, scale * 2.1021271f, scale * -1.76035601f,
                    scale * 0.66279399f);
}

/// The distribution of a unit with a given logit. Both probabilities are computed directly:
/// 1 - p cancels catastrophically when p is near 1.
template <class Real>
struct Bernoulli {
  using Mask = MaskOf<Real>;

  static FABIA_METHOD Real compute_odds(Real logit) { return exp(-clamp_abs(logit, kMaxExponent)); }

  FABIA_METHOD explicit Bernoulli(Real logit) : Bernoulli(logit, compute_odds(logit)) {}
  FABIA_METHOD Bernoulli(Real logit, Real odds)
      : is_positive(logit > 0.0f),
        magnitude(abs(logit)),
        odds(odds),
        mode_probability(1.0f / (1.0f + odds)),
        complement_probability(odds * mode_probability) {}

  FABIA_METHOD Real on() const { return is_positive ? mode_probability : complement_probability; }
  FABIA_METHOD Real off() const { return is_positive ? complement_probability : mode_probability; }
  /// -log p(value) is this plus log(1 + odds).
  FABIA_METHOD Real penalty(Mask value) const { return (value ^ is_positive) ? magnitude : Real{}; }
  /// value - p(on): the derivative of log p(value) with respect to the logit.
  FABIA_METHOD Real residual(Mask value) const {
    const Real error = (value ^ is_positive) ? mode_probability : complement_probability;
    return value ? error : -error;
  }
  /// Compares with the smaller probability, because `uniform` is most precise near zero.
  FABIA_METHOD Mask sample(Real uniform) const {
    return is_positive ^ (uniform < complement_probability);
  }

  Mask is_positive;
  Real magnitude;
  Real odds;  // of the less probable value
  Real mode_probability;
  Real complement_probability;
};

/// `odds` must be `Bernoulli::compute_odds(2 * x)`.
template <class Real>
FABIA_INLINE Real tanh(Real x, Real odds) {
  return copy_sign((1.0f - odds) / (1.0f + odds), x);
}

}  // namespace fabia::math
