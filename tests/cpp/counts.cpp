#include <cmath>
#include <filesystem>
#include <random>

#include "testing.hpp"

using namespace fabia;
using namespace fabia::testing;

namespace {

constexpr int kWordCount = 21;

/// Even documents use the first ten words, and odd ones the next ten.
Data make_two_topic_corpus(std::int64_t row_count) {
  return Data(row_count, kWordCount, [](std::int64_t row, std::vector<Entry>& entries) {
    for (int token = 0; token < 20; ++token) {
      entries.push_back({row % 2 * 10 + (row / 2 + token * token) % 10, 1});
    }
  });
}

TrainOptions make_options(std::optional<std::int64_t> steps = {}) {
  return {.hidden = {{5, 2}},
          .likelihood = Likelihood::kMultinomial,
          .select = Selection::kNone,
          .steps = steps,
          .batch_size = 10,
          .learning_rate = 0.05};
}

struct TemporaryFile {
  ~TemporaryFile() { std::filesystem::remove(path); }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / concat("fabia-", std::random_device()());
};

}  // namespace

TEST(training_accepts_a_custom_row_reader) {
  const Model model = train(make_two_topic_corpus(60), make_options(300));
  const auto [observed, held_out] = split_tokens(make_two_topic_corpus(20));
  CHECK(model.perplexity(observed, held_out) < 12);  // 20 without topics
  CHECK(model.topics(3, make_two_topic_corpus(20))[0].coherence > 0);
  CHECK(model.sample_documents(4).offsets.size() == 5);
}

TEST(reader_exception_propagates_from_training) {
  int read_count = 0;
  const Data data(30, kWordCount, [&](std::int64_t, std::vector<Entry>&) {
    if (++read_count > 100) throw std::range_error("read failed");
  });
  TrainOptions serial = make_options(50);
  serial.device = Device::cpu(1);
  CHECK_THROWS_AS(train(data, serial), std::range_error);
}

TEST(trainer_resume_is_bitwise_identical) {
  const TemporaryFile file;
  Trainer original(make_two_topic_corpus(60), make_options(130));
  original.advance(47);
  original.save(file.path);
  Trainer resumed(make_two_topic_corpus(60), make_options(130), file.path);
  CHECK(original.advance(1000).bound == resumed.advance(1000).bound);
  CHECK(are_bitwise_equal(original.model().parameters(), resumed.model().parameters()));
}

TEST(stream_resume_is_bitwise_identical) {
  const TemporaryFile file;
  Stream original(make_options());
  original.partial_fit(make_two_topic_corpus(95));
  original.save(file.path);
  Stream resumed(make_options(), file.path);
  CHECK(original.partial_fit(make_two_topic_corpus(40)).step == 14);
  CHECK(resumed.partial_fit(make_two_topic_corpus(40)).step == 14 && resumed.rows() == 135);
  CHECK(are_bitwise_equal(original.model().parameters(), resumed.model().parameters()));
}
