// Trains, saves and scores a model from C++. Usage: embed MODEL_FILE
#include <fabia/fabia.hpp>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <random>
#include <vector>

namespace {

constexpr int kCauseCount = 3;
constexpr int kColumnCount = 24;

/// Each column copies one of three latent binary causes, flipped with probability 0.1.
fabia::BitTable make_table(int row_count, unsigned seed) {
  std::mt19937 generator(seed);
  std::vector<std::uint8_t> cells;
  for (int row = 0; row < row_count; ++row) {
    const auto causes = generator();
    for (int column = 0; column < kColumnCount; ++column) {
      cells.push_back((causes >> column % kCauseCount & 1) ^ (generator() % 10 == 0));
    }
  }
  fabia::BitTable table(row_count, kColumnCount);
  table.set_rows(0, cells);
  return table;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: embed MODEL_FILE\n";
    return 2;
  }
  fabia::Trainer trainer(make_table(500, 1), {.hidden = {{12}}});
  while (!trainer.done()) {
    const fabia::Progress progress = trainer.advance(2000);
    std::cerr << "step " << progress.step << ": bound " << progress.bound << '\n';
  }
  trainer.model().save(argv[1]);

  const fabia::Model model = fabia::Model::load(argv[1]);
  const std::vector<double> scores = model.log_likelihood(make_table(1000, 2));
  std::cout << model.summary() << std::fixed << std::setprecision(4)
            << "\nheld-out log-likelihood: "
            << std::accumulate(scores.begin(), scores.end(), 0.0) / scores.size()
            << "\nof a row of zeros: " << model.log_likelihood(fabia::BitTable(1, kColumnCount))[0]
            << '\n';
} catch (const fabia::Error& error) {
  std::cerr << "embed: " << error.what() << '\n';
  return 1;
}
