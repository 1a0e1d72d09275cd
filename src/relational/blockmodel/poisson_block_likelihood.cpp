#include "relational/blockmodel/poisson_block_likelihood.hpp"

#include <algorithm>
#include <numeric>

namespace fabia::relational {
namespace {

// The sections of `node_statistics_` start at panel boundaries. The degree factor is in column 0.
constexpr int kEdgeOffset = kPanelWidth;
int get_unobserved_offset(int block_count) {
  return kEdgeOffset + ceil_div(block_count, kPanelWidth) * kPanelWidth;
}

}  // namespace

PoissonBlockLikelihood::PoissonBlockLikelihood(Backend& backend, const Interactions& graph)
    : backend_(backend) {
  const int node_count = graph.row_count;
  const SparseMatrix edges = graph.to_csr(), missing_pairs = graph.missing_to_csr();
  const double normalizer = 1 + 1.0 * edges.entries.size() / node_count;
  SparseMatrix unobserved_pairs(0, node_count);
  for (int node = 0; node < node_count; ++node) {
    degree_factors_.push_back(static_cast<float>((edges[node].size() + 1) / normalizer));
    constant_term_ += edges[node].size() * std::log(degree_factors_.back());
    std::ranges::copy(missing_pairs[node], std::back_inserter(unobserved_pairs.entries));
    unobserved_pairs.entries.push_back({node, 1});
    unobserved_pairs.finish_row();
  }
  degree_factor_column_ = Matrix(backend, node_count, 1, degree_factors_.data());
  adjacency_ = DeviceCsrMatrix(backend, edges);
  unobserved_exposures_ =
      DeviceCsrMatrix(backend, transform_values(unobserved_pairs, [&](int node, SparseEntry other) {
                        return degree_factors_[node] * degree_factors_[other.index];
                      }));
}

void PoissonBlockLikelihood::update_statistics(const Matrix& responsibilities,
                                               const std::vector<double>&) {
  const int block_count = responsibilities.column_count;
  const int unobserved_offset = get_unobserved_offset(block_count);
  if (node_statistics_.column_count != unobserved_offset + block_count) {
    node_statistics_ =
        Matrix(backend_, responsibilities.row_count, unobserved_offset + block_count);
    backend_.run_once(GatherSubmatrix{degree_factor_column_, nullptr, nullptr,
                                      node_statistics_.slice_columns(0, 1)});
  }
  backend_.run_repeated(1, [&] {
    backend_.run(MultiplySparse{adjacency_, responsibilities,
                                node_statistics_.slice_columns(kEdgeOffset, block_count)});
    backend_.run(MultiplySparse{unobserved_exposures_, responsibilities,
                                node_statistics_.slice_columns(unobserved_offset, block_count)});
  });
  const HostMatrix sums = multiply_transposed(backend_, responsibilities, node_statistics_);
  degree_factor_sums_.clear();
  for (int k = 0; k < block_count; ++k) degree_factor_sums_.push_back(sums(k, 0));
  const auto get_symmetric_sum = [&](int offset, int k, int l) {
    return (sums(k, offset + l) + sums(l, offset + k)) / 2;
  };
  edge_counts_ = HostMatrix::generate(block_count, block_count, [&](int k, int l) {
    return get_symmetric_sum(kEdgeOffset, k, l) / (k == l ? 2 : 1);
  });
  exposures_ = HostMatrix::generate(block_count, block_count, [&](int k, int l) {
    const double total = degree_factor_sums_[k] * degree_factor_sums_[l];
    return std::max(0.0, total - get_symmetric_sum(unobserved_offset, k, l)) / (k == l ? 2 : 1);
  });
}

GammaPrior PoissonBlockLikelihood::get_prior(int k, int l) const {
  const GammaPrior& prior = k == l ? within_block_prior_ : between_block_prior_;
  return prior_mean_factors_.empty() ? prior : prior.scale_mean(prior_mean_factors_(k, l));
}

void PoissonBlockLikelihood::update_prior() {
  std::vector<PoissonStatistics> within_block_cells, between_block_cells;
  for (int k = 0; k < get_block_count(); ++k) {
    for (int l = k; l < get_block_count(); ++l) {
      PoissonStatistics cell = get_statistics(k, l);
      if (!prior_mean_factors_.empty()) cell.exposure *= prior_mean_factors_(k, l);
      (k == l ? within_block_cells : between_block_cells).push_back(cell);
    }
  }
  within_block_prior_ = within_block_prior_.refit(within_block_cells);
  if (!between_block_cells.empty())
    between_block_prior_ = between_block_prior_.refit(between_block_cells);
}

double PoissonBlockLikelihood::compute_bound() const {
  double bound = constant_term_;
  for (int k = 0; k < get_block_count(); ++k) {
    for (int l = k; l < get_block_count(); ++l)
      bound += get_prior(k, l).compute_log_marginal(get_statistics(k, l));
  }
  return bound;
}

void PoissonBlockLikelihood::add_merge_gains(HostMatrix& gains) const {
  constexpr double kCyclesPerBlockTriple = 30;
  const int block_count = get_block_count();
  const HostMatrix terms = HostMatrix::generate(block_count, block_count, [&](int k, int l) {
    return get_prior(k, l).compute_log_marginal(get_statistics(k, l));
  });
  const double cycles = kCyclesPerBlockTriple * block_count * block_count * block_count;
  backend_.run_host_tasks(block_count, cycles, [&](int k) {
    for (int l = k + 1; l < block_count; ++l) {
      double gain = within_block_prior_.compute_log_marginal(
                        get_statistics(k, k) + get_statistics(k, l) + get_statistics(l, l)) -
                    (terms(k, k) + terms(k, l) + terms(l, l));
      for (int m = 0; m < block_count; ++m) {
        if (m == k || m == l) continue;
        const PoissonStatistics merged_cell = get_statistics(k, m) + get_statistics(l, m);
        gain += between_block_prior_.compute_log_marginal(merged_cell) - terms(k, m) - terms(l, m);
      }
      gains(k, l) += gain;
    }
  });
}

void PoissonBlockLikelihood::add_logits(const Matrix& logits, HostMatrix&) const {
  const int block_count = get_block_count(), unobserved_offset = get_unobserved_offset(block_count);
  HostMatrix weights(node_statistics_.column_count, block_count);
  for (int k = 0; k < block_count; ++k) {
    for (int l = 0; l <= k; ++l) {
      const GammaPrior prior = get_prior(k, l);
      weights(kEdgeOffset + l, k) = weights(kEdgeOffset + k, l) =
          prior.compute_posterior_mean_log(get_statistics(k, l));
      weights(unobserved_offset + l, k) = weights(unobserved_offset + k, l) =
          prior.compute_posterior_mean(get_statistics(k, l));
    }
  }
  for (int k = 0; k < block_count; ++k) {
    for (int l = 0; l < block_count; ++l)
      weights(0, k) -= degree_factor_sums_[l] * weights(unobserved_offset + l, k);
  }
  backend_.run_once(Multiply{node_statistics_, weights.upload(backend_), logits, logits});
}

PairNetworkConfig PoissonBlockLikelihood::create_network_config() const {
  using enum PairFeatureType;
  const auto compute_smoothed_sum = [](const HostMatrix& table) {
    return std::accumulate(table.values.begin(), table.values.end(), 0.5);
  };
  return {
      .loss = PairLoss::kPoisson,
      .pair_features = {{kProduct, 4}, {kDistance, 8}, {kSum, 2}, {kDiagonal, 1}, {kIntercept, 1}},
      .side_features = {SparseMatrix(get_block_count(), 0)},
      .initial_intercept =
          std::log(compute_smoothed_sum(edge_counts_) / compute_smoothed_sum(exposures_)),
      .prior_sd = 0.25};
}

PairBatch PoissonBlockLikelihood::get_table_cells() const {
  PairBatch cells;
  for (int k = 0; k < get_block_count(); ++k) {
    for (int l = k; l < get_block_count(); ++l) {
      const auto [edge_count, exposure] = get_statistics(k, l);
      cells.add_pair({k, l}, edge_count / std::max(1e-9, exposure), exposure);
    }
  }
  return cells;
}

void PoissonBlockLikelihood::set_prior_means(const PairBatch& cells,
                                             const std::vector<double>& means) {
  prior_mean_factors_ = HostMatrix(get_block_count(), get_block_count());
  for (int i = 0; i < cells.size(); ++i) {
    const auto [k, l] = cells.get_pair(i);
    prior_mean_factors_(k, l) = prior_mean_factors_(l, k) = means[i];
  }
  update_prior();
}

HostMatrix PoissonBlockLikelihood::compute_posterior_rates() const {
  return HostMatrix::generate(get_block_count(), get_block_count(), [&](int k, int l) {
    return get_prior(k, l).compute_posterior_mean(get_statistics(k, l));
  });
}

}  // namespace fabia::relational
