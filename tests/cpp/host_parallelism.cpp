// Work on the host threads must give the same results and errors for any thread count.
#include <cmath>
#include <thread>

#include "belief/likelihood/column_statistics.hpp"
#include "belief/likelihood/registry.hpp"
#include "belief/training/unit_merging.hpp"
#include "core/random.hpp"
#include "testing.hpp"

using namespace fabia;
using namespace fabia::belief;
using namespace fabia::testing;

namespace {

constexpr int kColumnCount = 20;

/// Rows with missing cells and probabilities. Rows from `first_invalid_row` on contain a 7.
Data make_mixed_rows(std::int64_t row_count, std::int64_t first_invalid_row = INT64_MAX) {
  return Data(row_count, kColumnCount, [=](std::int64_t row, std::vector<Entry>& entries) {
    entries = {{row % 5, 1}, {5 + row % 7, 0.25}, {19, row >= first_invalid_row ? 7.0 : 0.0}};
    if (row % 3 == 0) entries.push_back({12 + row % 4, NAN});
  });
}

Model train_small_model(const Device& device) {
  return train(make_mixed_rows(3000),
               {.hidden = {{14}}, .select = Selection::kNone, .steps = 25, .device = device});
}

Array make_random_array(int row_count, int column_count) {
  Array array(row_count, column_count);
  random::Key key = column_count;
  for (float& value : array.values) value = random::to_unit_interval(key = random::mix(key + 1));
  return array;
}

}  // namespace

TEST(column_statistics_do_not_depend_on_the_thread_count) {
  const ObservedLayer observed = create_observed_layer(Likelihood::kBernoulli, {}, kColumnCount);
  for (const Data& data : {make_mixed_rows(7000), Data(make_planted_table(7000, kColumnCount))}) {
    const ColumnStatistics serial(observed, data, Device::cpu(1));
    const ColumnStatistics parallel(observed, data, Device::cpu(3));
    CHECK(parallel.fingerprint == serial.fingerprint);
    CHECK(parallel.get_column_means() == serial.get_column_means());
    CHECK(parallel.get_observed_fractions() == serial.get_observed_fractions());
  }
  CHECK_THROWS_WITH(ColumnStatistics(observed, make_mixed_rows(7000, 2040), Device::cpu(3)),
                    doctest::Contains("data[2040, 19] is 7"));
}

TEST(training_and_scoring_do_not_depend_on_the_thread_count) {
  const Model model = train_small_model(Device::cpu(1));
  CHECK(are_bitwise_equal(train_small_model(Device::cpu(3)).parameters(), model.parameters()));
  const Data data = make_mixed_rows(1300);  // 6 chunks
  const ScoreOptions serial{.device = Device::cpu(1)}, parallel{.device = Device::cpu(3)};
  CHECK(model.log_likelihood(data, 16, parallel) == model.log_likelihood(data, 16, serial));
  CHECK(model.predict(data, 16, parallel).values == model.predict(data, 16, serial).values);
  const Data long_data = make_mixed_rows(21'000);
  CHECK(model.transform(long_data, 1, 1, parallel).values ==
        model.transform(long_data, 1, 1, serial).values);
}

TEST(parallel_scoring_reports_the_first_invalid_row) {
  const Model model = train_small_model(Device::cpu(1));
  CHECK_THROWS_WITH(model.elbo(make_mixed_rows(5000, 430), 16, {.device = Device::cpu(3)}),
                    doctest::Contains("data[430, 19] is 7"));
}

TEST(parallel_scoring_polls_on_the_calling_thread_and_can_be_cancelled) {
  const Model model = train_small_model(Device::cpu(1));
  std::thread::id polling_thread;
  const auto cancel = [&] {
    polling_thread = std::this_thread::get_id();
    throw std::range_error("cancelled");
  };
  // Without cancellation this would take hours.
  CHECK_THROWS_AS(
      model.elbo(make_mixed_rows(1'000'000), 100'000, {.device = Device::cpu(3), .poll = cancel}),
      std::range_error);
  CHECK(polling_thread == std::this_thread::get_id());
}

TEST(unit_ranking_does_not_depend_on_the_thread_count) {
  const auto select_units = [](int thread_count) {
    return select_redundant_units(*create_backend(Device::cpu(thread_count)),
                                  make_random_array(300, 125), make_random_array(125, 200),
                                  std::vector<float>(200, 1), 9);
  };
  const UnitMapping serial = select_units(1), parallel = select_units(3);
  CHECK(parallel.source_indices.size() == 116);
  CHECK(parallel.source_indices == serial.source_indices);
  CHECK(parallel.coefficients.values == serial.coefficients.values);
}
