#include "belief/inference/mean_field.hpp"

#include <algorithm>
#include <numeric>

#include "backend/count_batches.hpp"
#include "core/resource_limits.hpp"
#include "core/validation.hpp"

namespace fabia::belief {
namespace {

constexpr int kIterationCount = 12;

std::vector<float> compute_weight_variances(const Array& weights,
                                            const std::vector<float>& mean_counts) {
  const double token_count =
      std::max(1e-30, std::accumulate(mean_counts.begin(), mean_counts.end(), 0.0));
  std::vector<float> variances;
  for (int unit = 0; unit < weights.rows; ++unit) {
    double sum = 0, sum_of_squares = 0;
    for (int word = 0; word < weights.columns; ++word) {
      sum += mean_counts[word] * weights(unit, word);
      sum_of_squares += mean_counts[word] * weights(unit, word) * weights(unit, word);
    }
    variances.push_back(std::max(0.0, sum_of_squares - sum * sum / token_count) / token_count);
  }
  return variances;
}

Array transpose_array(const Array& array) {
  Array result(array.columns, array.rows);
  for (int column = 0; column < array.columns; ++column) {
    for (int row = 0; row < array.rows; ++row) result(column, row) = array(row, column);
  }
  return result;
}

int compute_batch_size(const Backend& backend, const Data& documents) {
  const std::int64_t preferred_size =
      backend.get_preferred_batch_elements() / 4 / (documents.columns() + 256) / 128 * 128;
  return std::clamp<std::int64_t>(documents.rows(), 1, std::max<std::int64_t>(128, preferred_size));
}

}  // namespace

/// The buffers for one batch of documents.
class MeanFieldInference::BatchSolver {
 public:
  BatchSolver(Backend& backend, const MeanFieldInference& model, const Data& documents)
      : backend_(backend),
        model_(model),
        documents_(documents),
        batch_size_(compute_batch_size(backend, documents)),
        counts_(allocate_counts()),
        word_logits_(backend, batch_size_, documents.columns()) {
    for (const DeviceLayer& layer : model.generative_) {
      means_.emplace_back(backend, batch_size_, layer.weights.row_count);
      logits_.emplace_back(backend, batch_size_, layer.weights.row_count);
    }
    prior_logits_ = Matrix(backend, batch_size_, means_[0].column_count);
    gradient_ = Matrix(backend, batch_size_, means_[0].column_count);
  }

  int get_batch_size() const { return batch_size_; }
  const Matrix& get_means() const { return means_[0]; }

  CountBatchRing allocate_counts() const {
    return CountBatchRing(backend_, 1, batch_size_, documents_.columns(), IndexUsage::kForward);
  }
  /// The batch is padded with copies of the last document.
  void load_counts(CountBatchRing& counts, const Data& data, std::int64_t first_row) const {
    counts.load(backend_, data, 0, 1,
                [&](std::int64_t row) { return std::min(first_row + row, data.rows() - 1); });
  }

  /// Fits each batch, and calls `visit(first_row, row_count)`.
  void for_each_batch(const ScoreOptions& options,
                      const std::function<void(std::int64_t, int)>& visit) {
    for (std::int64_t first_row = 0; first_row < documents_.rows(); first_row += batch_size_) {
      if (options.poll) options.poll();
      load_counts(counts_, documents_, first_row);
      if (get_depth() > 0) {
        backend_.run_repeated(1, [&] { initialize_means(); });
        if (options.refine)
          backend_.run_repeated(kIterationCount, [&] { update_means(); }, &update_graph_);
      }
      visit(first_row, std::min<std::int64_t>(batch_size_, documents_.rows() - first_row));
    }
  }

  /// Enqueues the logits of the words, given the means.
  MatrixView compute_word_logits() const {
    apply_layer(model_.generative_[0], means_[0], word_logits_);
    return word_logits_;
  }

 private:
  int get_depth() const { return static_cast<int>(model_.recognition_.size()); }

  void apply_layer(const DeviceLayer& layer, const Matrix& inputs, const Matrix& logits) const {
    backend_.run(Multiply{inputs, layer.weights, layer.bias, logits});
  }

  void apply_sigmoid(const Matrix& logits, const Matrix& means) const {
    backend_.run(
        ScoreLayer{.affine = {.input = {.row_count = batch_size_}, .weights = {}, .bias = logits},
                   .activations = {.on = means}});
  }

  void initialize_means() const {
    const DeviceLayer& layer = model_.recognition_[0];
    backend_.run(MultiplyCounts{counts_.get_view(), layer.weights, layer.bias, logits_[0]});
    apply_sigmoid(logits_[0], means_[0]);
  }

  void update_means() const {
    // The first level's prior depends on the second level, which q infers from the first.
    if (get_depth() > 1) {
      apply_layer(model_.recognition_[1], means_[0], logits_[1]);
      apply_sigmoid(logits_[1], means_[1]);
    }
    apply_layer(model_.generative_[1], means_[1], prior_logits_);
    backend_.run(ScoreCounts{
        .counts = counts_.get_view(), .logits = compute_word_logits(), .residual = word_logits_});
    backend_.run(Multiply{word_logits_, model_.transposed_weights_, {}, gradient_});
    backend_.run(UpdateMeanField{counts_.get_view(), gradient_, prior_logits_,
                                 model_.weight_variances_, logits_[0], means_[0]});
  }

  Backend& backend_;
  const MeanFieldInference& model_;
  const Data& documents_;
  int batch_size_;
  CountBatchRing counts_;
  Matrix word_logits_;
  // From level 1 upwards, with a last element without columns.
  std::vector<Matrix> means_;
  std::vector<Matrix> logits_;
  Matrix prior_logits_;
  Matrix gradient_;
  CapturedGraph update_graph_;
};

MeanFieldInference::MeanFieldInference(Backend& backend, const Parameters& parameters) {
  const auto upload_layer = [&](const Layer& layer) {
    return DeviceLayer{Matrix(backend, layer.weights),
                       Matrix(backend, 1, layer.bias.size(), layer.bias.data())};
  };
  for (const Layer& layer : parameters.generative) generative_.push_back(upload_layer(layer));
  for (const Layer& layer : parameters.recognition) recognition_.push_back(upload_layer(layer));
  const Array& weights = parameters.generative[0].weights;
  transposed_weights_ = Matrix(backend, transpose_array(weights));
  weight_variances_ = Matrix(backend, 1, weights.rows,
                             compute_weight_variances(weights, parameters.column_means).data());
}

Array MeanFieldInference::compute_means(const Data& documents, const ScoreOptions& options) const {
  const int unit_count = transposed_weights_.column_count;
  require_memory(4.0 * documents.rows() * unit_count,
                 concat("transforming ", documents.rows(), " rows"));
  Array means(documents.rows(), unit_count);
  const std::unique_ptr<Backend> backend = create_backend(options.device);
  BatchSolver solver(*backend, *this, documents);
  solver.for_each_batch(options, [&](std::int64_t first_row, int row_count) {
    solver.get_means().download(*backend, row_count, means.values.data() + first_row * unit_count);
  });
  return means;
}

std::vector<double> MeanFieldInference::score_held_out_tokens(const Data& observed,
                                                              const Data& held_out,
                                                              const ScoreOptions& options) const {
  const std::unique_ptr<Backend> backend = create_backend(options.device);
  BatchSolver solver(*backend, *this, observed);
  CountBatchRing targets = solver.allocate_counts();
  const Matrix log_prob(*backend, 1, solver.get_batch_size());
  std::vector<double> scores;
  solver.for_each_batch(options, [&](std::int64_t first_row, int row_count) {
    solver.load_counts(targets, held_out, first_row);
    backend->run_repeated(1, [&] {
      backend->run(ScoreCounts{.counts = targets.get_view(),
                               .logits = solver.compute_word_logits(),
                               .log_prob = log_prob});
    });
    std::copy_n(log_prob.download(*backend).values.begin(), row_count, std::back_inserter(scores));
  });
  return scores;
}

}  // namespace fabia::belief
