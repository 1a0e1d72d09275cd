// A batch of documents in backend memory, and the elementwise formulas for counts.
#pragma once

#include "core/math.hpp"
#include "core/optimizer_state.hpp"

namespace fabia {

struct SparseEntry {
  int index;    // the column in a row's entries; the row in a column's entries
  float value;  // in a `CountBatch`: the count by row, the scaled count by word
};

/// Scales the counts that enter the recognition network, so that long documents do not saturate it.
FABIA_INLINE float compute_input_scale(float length) { return 1 / (1 + length / 100); }

struct SparseEntryRange {
  FABIA_METHOD const SparseEntry* begin() const { return begin_pointer; }
  FABIA_METHOD const SparseEntry* end() const { return end_pointer; }

  const SparseEntry* begin_pointer;
  const SparseEntry* end_pointer;
};

/// The entries by row and, for training, by word. Only words that occur are listed.
struct CountBatch {
  FABIA_METHOD SparseEntryRange get_row_entries(int index) const {
    return {row_entries + row_starts[index], row_entries + row_starts[index + 1]};
  }
  FABIA_METHOD SparseEntryRange get_word_entries(int index) const {
    return {word_entries + word_starts[index], word_entries + word_starts[index + 1]};
  }

  const float* lengths;
  const int* row_starts;
  const SparseEntry* row_entries;
  int word_count;
  const int* words;
  const int* word_starts;
  const SparseEntry* word_entries;
  const float* unigram_log_prob;  // per row; set only in training
};

/// A ring of `slot_count` batches. The optimizer's step selects one; if it is null, the first.
struct CountsView {
  FABIA_METHOD explicit operator bool() const { return batches != nullptr; }
  FABIA_METHOD const CountBatch& get_batch() const {
    return batches[optimizer_state ? optimizer_state->step % slot_count : 0];
  }

  const CountBatch* batches = nullptr;
  const OptimizerState* optimizer_state = nullptr;
  int slot_count = 1;
  int row_count = 0;
  int column_count = 0;
};

/// Lazy Adam for the weights of a word that occurs once in `interval` batches on average. One
/// update applies the decay of `interval` steps, so words that are absent from a batch cost
/// nothing.
struct SparseAdamDecay {
  static SparseAdamDecay for_interval(double interval) {
    const double first_decay = __builtin_pow(Adam::kBeta1, interval);
    return {static_cast<float>(interval), static_cast<float>(first_decay),
            static_cast<float>(__builtin_pow(Adam::kBeta2, interval)),
            static_cast<float>((1 - first_decay) / (1 - Adam::kBeta1))};
  }

  template <class Real>
  FABIA_METHOD void update(const Adam& adam, Real gradient, Real& value, Real& first_moment,
                           Real& second_moment) const {
    first_moment = first_moment * first_moment_decay + gradient;
    second_moment = second_moment * second_moment_decay + gradient * gradient;
    value += adam.compute_update(first_moment * gain, second_moment);
  }

  float interval;
  float first_moment_decay;
  float second_moment_decay;
  float gain;  // the geometric sum of beta1^k over the interval
};

/// Returns log p(document | unit on) - log p(document | unit off). `linear` is counts . W, and
/// `ratio` is the factor by which flipping the unit multiplies the softmax normalizer.
template <class Real>
FABIA_INLINE Real compute_multinomial_flip_score(Real linear, Real ratio, math::MaskOf<Real> is_on,
                                                 float length) {
  const Real change =
      length * math::log(math::max(ratio, math::splat<Real>(1e-37f)), math::IntOf<Real>{});
  return linear + (is_on ? change : -change);
}

}  // namespace fabia
