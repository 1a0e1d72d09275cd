// Support for tests of internals that Python cannot reach. The tests also run under sanitizers and
// on emulated processors.
#pragma once

#include <doctest/doctest.h>

#include <stdexcept>
#include <vector>

#include "core/validation.hpp"
#include "fabia/fabia.hpp"

namespace fabia::testing {

/// Ends the test as skipped. doctest itself can skip only before a test starts.
struct Skip {};
void run_skippable(const char* name, void (*test)());

/// Without a GPU, throws Skip, or DeviceError if FABIA_REQUIRE_GPU is set.
Device get_gpu_or_skip();

/// Returns the CPU with each supported instruction set, and the GPU if there is one.
std::vector<Device> get_all_devices();

/// Generates rows from four latent causes. The density is 0.1 if `is_sparse`, otherwise 0.5.
BitTable make_planted_table(int row_count, int column_count, bool is_sparse = false);

bool are_bitwise_equal(const Parameters& a, const Parameters& b);
double compute_max_difference(const std::vector<double>& a, const std::vector<double>& b);

}  // namespace fabia::testing

/// A doctest test case that may throw Skip.
#define TEST(name)                                                 \
  static void name();                                              \
  TEST_CASE(#name) { fabia::testing::run_skippable(#name, name); } \
  static void name()

/// Accepts any boolean expression, and ends the test on failure.
#undef CHECK
#define CHECK(...) REQUIRE_UNARY(static_cast<bool>(__VA_ARGS__))
