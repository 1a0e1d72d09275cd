// Fuzzes the loading of models and checkpoints, and exercises those that load. Seed it with
// tests/models.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "fabia/fabia.hpp"
#include "io/crc32.hpp"

using namespace fabia;

namespace {

/// Recomputes the checksum, which would otherwise reject every mutation.
void repair_checksum(std::string& file) {
  const std::string_view key = R"("crc32":")";
  const std::size_t key_offset = file.find(key), digits_offset = key_offset + key.size();
  if (key_offset == file.npos || key_offset < 8 || digits_offset + 8 > file.size()) return;
  file.replace(digits_offset, 8, 8, '0');
  char hex[9];
  std::snprintf(hex, sizeof hex, "%08x", io::crc32(std::string_view(file).substr(8)));
  file.replace(digits_offset, 8, hex);
}

std::string write_memory_file(const std::string& contents) {
  static const int file = memfd_create("model", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, contents.data(), contents.size(), 0) < 0)
    std::abort();
  return "/proc/self/fd/" + std::to_string(file);
}

const ScoreOptions kOneThread{.device = Device::cpu(1)};

void exercise_model(const std::string& path) {
  const Model model = Model::load(path);
  model.summary();
  if (model.parameters().likelihood == Likelihood::kMultinomial) {
    model.topic_means(model.sample_documents(2, 3, kOneThread), kOneThread);
  } else {
    model.predict(model.sample(2, kOneThread), 4, kOneThread);
  }
}

void exercise_pair_model(const std::string& path) {
  const PairModel model = PairModel::load(path);
  const Pair pairs[] = {{0, 0}, {-1, 0}};
  model.predict(pairs, kOneThread);
  model.recommend(0, 2, kOneThread);
  model.interval(pairs, 1, kOneThread);
}

/// These two functions use the options of the checkpoints in the seed corpus.
void resume_stream(const std::string& path) {
  Stream({.hidden = {{2}}, .batch_size = 2, .device = kOneThread.device}, path)
      .partial_fit(BitTable(2, 4));
}

void resume_trainer(const std::string& path) {
  std::vector<std::int32_t> counts;
  for (int cell = 0; cell < 24; ++cell) counts.push_back(cell * cell % 7);
  const std::span<const std::int32_t> cells = counts;
  const TrainOptions options{.hidden = {{3}},
                             .likelihood = Likelihood::kMultinomial,
                             .select = Selection::kValidation,
                             .steps = 8000,
                             .batch_size = 2,
                             .device = kOneThread.device,
                             .validation = Data::dense(cells.first(8), 4)};
  Trainer(Data::dense(cells, 4), options, path).advance(2);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  std::string contents(bytes, size);
  repair_checksum(contents);
  const std::string path = write_memory_file(contents);
  for (const auto exercise : {exercise_model, exercise_pair_model, resume_stream, resume_trainer}) {
    try {
      exercise(path);
    } catch (const Error&) {  // rejecting the input is correct
    }
  }
  return 0;
}
