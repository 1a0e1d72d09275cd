#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <random>

#include "testing.hpp"

namespace fabia::testing {
namespace {

auto& tests() {
  static std::vector<std::pair<const char*, void (*)()>> list;
  return list;
}

}  // namespace

bool add(const char* name, void (*test)()) {
  tests().emplace_back(name, test);
  return true;
}

Device gpu_or_skip() try { return Device::cuda(); } catch (const DeviceError&) {
  if (std::getenv("FABIA_REQUIRE_GPU")) throw;
  throw Skip();
}

std::vector<Device> every_device() {
  std::vector<Device> devices;
  for (const std::string& name : instruction_sets()) devices.push_back(Device::cpu(2, name));
  try {
    devices.push_back(gpu_or_skip());
  } catch (const Skip&) {
  }
  return devices;
}

BitTable planted_table(int rows, int columns, bool sparse) {
  std::mt19937 random(0);
  std::vector<std::uint8_t> cells;
  for (int row = 0; row < rows; ++row) {
    const auto causes = random();
    for (int column = 0; column < columns; ++column) {
      const bool on = (causes >> column % 4 & 1) ^ (random() % 10 == 0);
      cells.push_back(on && (!sparse || random() % 5 == 0));
    }
  }
  BitTable table(rows, columns);
  table.set_rows(0, cells);
  return table;
}

bool same_bits(const Parameters& a, const Parameters& b) {
  const auto same = [](const Layer& x, const Layer& y) {
    return x.weights.values == y.weights.values && x.bias == y.bias;
  };
  return std::ranges::equal(a.generative, b.generative, same) &&
         std::ranges::equal(a.recognition, b.recognition, same) && a.unit_ids == b.unit_ids;
}

double largest_difference(const std::vector<double>& a, const std::vector<double>& b) {
  CHECK(a.size() == b.size());
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    CHECK(std::isfinite(a[i] - b[i]));
    largest = std::max(largest, std::abs(a[i] - b[i]));
  }
  return largest;
}

}  // namespace fabia::testing

/// An argument runs only the tests with that in their name.
int main(int argc, char** argv) {
  std::cout << "instruction sets: " << fabia::join(fabia::instruction_sets(), ", ") << '\n';
  int passed = 0, failed = 0, skipped = 0;
  for (const auto& [name, test] : fabia::testing::tests()) {
    if (argc > 1 && !std::strstr(name, argv[1])) continue;
    try {
      test();
      ++passed;
    } catch (const fabia::testing::Skip&) {
      ++skipped;
    } catch (const std::exception& error) {
      std::cout << "FAILED " << name << ": " << error.what() << '\n';
      ++failed;
    }
  }
  std::cout << passed << " passed, " << failed << " failed, " << skipped << " skipped\n";
  return failed != 0 || passed + skipped == 0;
}
