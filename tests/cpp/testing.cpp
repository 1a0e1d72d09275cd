#include "testing.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <random>

namespace fabia::testing {

void run_skippable(const char* name, void (*test)()) try { test(); } catch (const Skip&) {
  std::cout << "skipped: " << name << '\n';
}

Device get_gpu_or_skip() try { return Device::cuda(); } catch (const DeviceError&) {
  if (std::getenv("FABIA_REQUIRE_GPU")) throw;
  throw Skip();
}

std::vector<Device> get_all_devices() {
  std::vector<Device> devices;
  for (const std::string& name : instruction_sets()) devices.push_back(Device::cpu(2, name));
  try {
    devices.push_back(get_gpu_or_skip());
  } catch (const Skip&) {
  }
  return devices;
}

BitTable make_planted_table(int row_count, int column_count, bool is_sparse) {
  std::mt19937 generator(0);
  std::vector<std::uint8_t> cells;
  for (int row = 0; row < row_count; ++row) {
    const auto causes = generator();
    for (int column = 0; column < column_count; ++column) {
      const bool is_one = (causes >> column % 4 & 1) ^ (generator() % 10 == 0);
      cells.push_back(is_one && (!is_sparse || generator() % 5 == 0));
    }
  }
  BitTable table(row_count, column_count);
  table.set_rows(0, cells);
  return table;
}

bool are_bitwise_equal(const Parameters& a, const Parameters& b) {
  const auto are_equal = [](const Layer& x, const Layer& y) {
    return x.weights.values == y.weights.values && x.bias == y.bias;
  };
  return std::ranges::equal(a.generative, b.generative, are_equal) &&
         std::ranges::equal(a.recognition, b.recognition, are_equal) && a.unit_ids == b.unit_ids;
}

double compute_max_difference(const std::vector<double>& a, const std::vector<double>& b) {
  CHECK(a.size() == b.size());
  double max_difference = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    CHECK(std::isfinite(a[i] - b[i]));
    max_difference = std::max(max_difference, std::abs(a[i] - b[i]));
  }
  return max_difference;
}

}  // namespace fabia::testing
