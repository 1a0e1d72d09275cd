// Copies rows of a dataset into a batch, and derives their random keys.
#include "backend/cpu/kernels/index_bits.hpp"
#include "backend/cpu/kernels/kernels.hpp"

namespace fabia::cpu::FABIA_ISA {
namespace {

/// One cache line of words in each panel.
constexpr int kRowsPerTask = 32;

/// Panel by panel, so that a cache line that two tasks share changes owner only once.
void copy_rows(const std::uint16_t* const* sources, const BitsView batch, int first_row,
               int row_count) {
  for (int panel = 0; panel < batch.panel_count(); ++panel) {
    std::uint16_t* const words = &batch.get_word(panel, first_row);
    for (int i = 0; i < row_count; ++i) words[i] = sources[i][panel];
  }
}

/// Locates all rows before any is read, so that their cache misses overlap.
void find_source_rows(const GatherBatch& op, const random::ShuffledIndexSequence& sequence,
                      int first_row, int row_count, const std::uint16_t** sources) {
  const std::uint64_t position = op.optimizer_state->step * op.batch.row_count + first_row;
  for (int i = 0; i < row_count; ++i) {
    sources[i] = op.get_source_row(sequence, position + i);
    __builtin_prefetch(sources[i]);
    __builtin_prefetch(sources[i] + math::max(0, op.table.words_per_row - 1));
  }
}

/// Builds the sparse row index from the table instead of the batch, which saves a phase.
void submit_row_lists(StageRunner& runner, const GatherBatch& op,
                      const random::ShuffledIndexSequence& sequence) {
  constexpr int kBlockRowCount = ListLayout::kBlockRowCount;
  const int row_count = op.batch.row_count;
  runner.submit({.reads = {op.optimizer_state}, .writes = {op.batch.row_index}},
                ceil_div(row_count, kBlockRowCount), estimate_index_cycles(op.batch),
                [=](int task) {
                  const int first_row = task * kBlockRowCount;
                  const std::uint16_t* sources[kBlockRowCount];
                  find_source_rows(op, sequence, first_row,
                                   math::min(kBlockRowCount, row_count - first_row), sources);
                  write_list_block(op.batch, first_row, sources, 1);
                });
}

}  // namespace

void submit(StageRunner& runner, const GatherBatch& op) {
  const int batch_size = op.batch.row_count;
  const random::ShuffledIndexSequence sequence(op.seed, op.table.row_count);
  const auto gather_rows = [=](int task) {
    const int first_row = task * kRowsPerTask;
    const int row_count = math::min(kRowsPerTask, batch_size - first_row);
    const std::uint16_t* sources[kRowsPerTask];
    find_source_rows(op, sequence, first_row, row_count, sources);
    const std::uint64_t first_position = op.optimizer_state->step * batch_size;
    for (int i = first_row * op.sample_count; i < (first_row + row_count) * op.sample_count; ++i)
      op.keys[i] = sequence.get_key(first_position * op.sample_count + i);
    copy_rows(sources, op.batch, first_row, row_count);
  };
  runner.submit({.reads = {op.optimizer_state}, .writes = {op.batch.words, op.keys}},
                ceil_div(batch_size, kRowsPerTask),
                batch_size * (60.0 + 2 * op.batch.panel_count()), gather_rows);
  if (!op.batch.is_sparse || !op.batch.row_index) return submit(runner, IndexBits{op.batch});
  submit_row_lists(runner, op, sequence);
  submit_column_index(runner, op.batch);
}

void submit(StageRunner& runner, const GatherRows& op) {
  const int batch_size = op.batch.row_count;
  const double cycles = batch_size * (8.0 * op.sample_count + 5 * op.batch.panel_count());
  runner.submit(op.get_access(), ceil_div(batch_size, kRowsPerTask), cycles, [=](int task) {
    const int first_row = task * kRowsPerTask;
    const int row_count = math::min(kRowsPerTask, batch_size - first_row);
    const std::uint16_t* sources[kRowsPerTask];
    for (int i = 0; i < row_count; ++i) sources[i] = op.get_source_row(first_row + i);
    copy_rows(sources, op.batch, first_row, row_count);
    if (op.sample_count == 0) return;
    for (int row = first_row; row < first_row + row_count; ++row) {
      const random::Key row_key = op.get_row_key(row);
      random::Key* const keys = op.keys + row * op.sample_count;
      const std::int64_t first_sample = op.get_first_sample(row);
      for (int sample = 0; sample < op.sample_count; ++sample)
        keys[sample] = random::derive_key(row_key, first_sample + sample);
    }
  });
  submit(runner, IndexBits{op.batch});
}

}  // namespace fabia::cpu::FABIA_ISA
