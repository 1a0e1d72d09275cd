#include "belief/inference/topic_ranking.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "belief/likelihood/registry.hpp"
#include "core/resource_limits.hpp"
#include "core/validation.hpp"

namespace fabia::belief {
namespace {

/// The normalized pointwise mutual information of two words, from their document fractions.
double compute_npmi(double first, double second, double joint) {
  if (joint == 0) return -1;
  return joint == 1 ? 1 : std::log(joint / (first * second)) / -std::log(joint);
}

/// Scores a unit's columns by weight times ranking scale. Weights alone would favor rare words,
/// and the number of added tokens would favor common ones.
class ColumnScorer {
 public:
  ColumnScorer(const ObservedLayer& observed, const Parameters& parameters, std::int64_t row_count)
      : parameters_(parameters),
        softmax_groups_(observed.get_softmax_groups()),
        scales_(observed.compute_ranking_scales(parameters.column_means, row_count)) {}

  std::vector<double> compute_scores(int unit) const {
    const Array& layer_weights = parameters_.generative[0].weights;
    const float* const weights = &layer_weights.values[unit * layer_weights.columns];
    std::vector<double> scores(weights, weights + layer_weights.columns);
    // The mean weight over a softmax has no effect.
    for (const auto [first, count] : softmax_groups_) {
      const auto begin = parameters_.column_means.begin() + first, end = begin + count;
      const double total = std::accumulate(begin, end, 0.0);
      const double offset =
          total > 0 ? std::inner_product(begin, end, weights + first, 0.0) / total : 0;
      for (int column = first; column < first + count; ++column) scores[column] -= offset;
    }
    for (std::size_t column = 0; column < scores.size(); ++column)
      scores[column] *= scales_[column];
    return scores;
  }

 private:
  const Parameters& parameters_;
  std::vector<Group> softmax_groups_;
  std::vector<float> scales_;
};

void negate_input(Layer& layer, int input) {
  for (int output = 0; output < layer.weights.columns; ++output) {
    layer.bias[output] += layer.weights(input, output);
    layer.weights(input, output) *= -1;
  }
}

void negate_output(Layer& layer, int output) {
  for (int input = 0; input < layer.weights.rows; ++input) layer.weights(input, output) *= -1;
  layer.bias[output] *= -1;
}

}  // namespace

void orient_units(Parameters& parameters) {
  const ObservedLayer observed = create_observed_layer(parameters);
  if (observed.has_nonnegative_weights()) return;
  const ColumnScorer scorer(observed, parameters, 0);
  for (int unit = 0; unit < parameters.generative[0].weights.rows; ++unit) {
    double skew = 0;
    for (const double score : scorer.compute_scores(unit)) skew += score * score * score;
    if (skew >= 0) continue;
    negate_input(parameters.generative[0], unit);
    negate_output(parameters.generative[1], unit);
    negate_output(parameters.recognition[0], unit);
    if (parameters.recognition.size() > 1) negate_input(parameters.recognition[1], unit);
  }
}

std::vector<Topic> rank_words(const Parameters& parameters, std::int64_t row_count,
                              const std::vector<float>& usage, int top_count) {
  const ColumnScorer scorer(create_observed_layer(parameters), parameters, row_count);
  std::vector<Topic> topics;
  for (int unit = 0; unit < std::ssize(usage); ++unit) {
    std::vector<Topic::Word> words;
    for (const double score : scorer.compute_scores(unit))
      words.push_back({static_cast<int>(words.size()), score});
    const auto top_end = words.begin() + std::min<std::int64_t>(top_count, std::ssize(words));
    std::ranges::partial_sort(words, top_end, {},
                              [](Topic::Word word) { return std::pair(-word.score, word.column); });
    topics.push_back({{words.begin(), top_end}, usage[unit]});
  }
  return topics;
}

void compute_coherence(std::vector<Topic>& topics, const Data& documents,
                       const Parameters& parameters, const std::function<void()>& poll) {
  if (topics.empty()) return;
  const std::size_t word_count = topics[0].words.size();
  require_parameter(word_count >= 2, "top", "coherence needs at least 2 words in a topic");
  require(documents.rows() > 0, documents.options().name, " has no rows");
  require_memory(8.0 * topics.size() * word_count * word_count,
                 concat("the coherence of ", word_count, " words"));
  // For each column, the topic and the rank of each of its occurrences.
  std::vector<std::vector<std::pair<int, int>>> occurrences(documents.columns());
  for (std::size_t topic = 0; topic < topics.size(); ++topic) {
    for (std::size_t rank = 0; rank < word_count; ++rank)
      occurrences[topics[topic].words[rank].column].emplace_back(topic, rank);
  }

  // For each topic, the lower triangle of its words' document co-occurrence matrix.
  std::vector cooccurrences(topics.size(), std::vector<std::int64_t>(word_count * word_count));
  std::vector<std::vector<int>> present_ranks(topics.size());
  const ObservedLayer observed = create_observed_layer(parameters);
  const std::vector<Data> block_data = observed.split_data(documents);
  std::vector<Entry> entries;
  for (std::int64_t row = 0; row < documents.rows(); ++row) {
    if (poll && row % 1024 == 0) poll();
    observed.read_row(block_data, row, entries);
    for (std::vector<int>& ranks : present_ranks) ranks.clear();
    for (const Entry& entry : entries) {
      if (!(entry.value >= 0.5)) continue;  // missing, or a probability below 0.5
      for (const auto& [topic, rank] : occurrences[entry.column]) {
        present_ranks[topic].push_back(rank);
        for (const int other : present_ranks[topic])
          ++cooccurrences[topic][std::max(rank, other) * word_count + std::min(rank, other)];
      }
    }
  }

  for (std::size_t topic = 0; topic < topics.size(); ++topic) {
    const auto get_fraction = [&](std::size_t i, std::size_t j) {
      return 1.0 * cooccurrences[topic][i * word_count + j] / documents.rows();
    };
    double sum = 0;
    for (std::size_t i = 0; i < word_count; ++i) {
      for (std::size_t j = 0; j < i; ++j)
        sum += compute_npmi(get_fraction(i, i), get_fraction(j, j), get_fraction(i, j));
    }
    topics[topic].coherence = sum / (word_count * (word_count - 1) / 2);
  }
}

}  // namespace fabia::belief
