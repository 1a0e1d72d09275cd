// Operators that assemble a batch of binary rows. See operators.hpp for conventions.
#pragma once

#include "backend/operators/operator_list.hpp"
#include "core/optimizer_state.hpp"
#include "core/random.hpp"
#include "core/views.hpp"

namespace fabia {

/// Builds the row and column indexes of bits that the host wrote.
struct IndexBits {
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {bits.words}, .writes = {bits.row_index, bits.column_index}};
  }

  BitsView bits;
};

/// Copies the current step's rows into `batch` and derives their random keys. Each epoch visits the
/// table in a new order.
struct GatherBatch {
  /// `position` counts rows from the start of training.
  FABIA_METHOD const std::uint16_t* get_source_row(const random::ShuffledIndexSequence& sequence,
                                                   std::uint64_t position) const {
    return table.get_row(is_preshuffled ? position % table.row_count
                                        : sequence.get_row_index(position));
  }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {optimizer_state}, .writes = {batch, keys}};
  }

  TableView table;
  std::uint64_t seed;
  const OptimizerState* optimizer_state;
  BitsView batch;
  random::Key* keys;
  int sample_count = 1;         // keys per row
  bool is_preshuffled = false;  // `table` is a ring buffer that the host fills with shuffled rows
};

/// Copies each row of `table` into `batch` `copy_count` times. Each copy gets `sample_count` keys,
/// derived from the row's contents. `batch` may have no columns.
struct GatherRows {
  FABIA_METHOD const std::uint16_t* get_source_row(int row) const {
    return table.get_row(row / copy_count);
  }
  FABIA_METHOD std::int64_t get_first_sample(int row) const {
    return first_sample + row % copy_count * sample_count;
  }
  FABIA_METHOD random::Key get_row_key(int row) const {
    const random::Key root = random::derive_key(seed, random::RandomDomain::kScore);
    return random::derive_row_key(root + (first_row_index < 0 ? 0 : first_row_index + row),
                                  get_source_row(row), table.words_per_row);
  }
  FABIA_METHOD MemoryAccess get_access() const { return {.reads = {}, .writes = {batch, keys}}; }

  TableView table;
  std::int64_t first_sample;
  int sample_count;
  int copy_count;
  std::uint64_t seed;
  std::int64_t first_row_index;  // unless negative, keys also depend on the row's index
  BitsView batch;
  random::Key* keys;
};

using BatchOperators = OperatorList<IndexBits, GatherBatch, GatherRows>;

}  // namespace fabia
