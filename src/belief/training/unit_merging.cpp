// Backward elimination with the sweep operator (Goodnight 1979). After a covariance matrix is swept
// on a set of units, a swept unit's diagonal entry is -1 over the variance that the others leave
// unexplained, and an unswept unit's row holds its regression on the set.
#include "belief/training/unit_merging.hpp"

#include <algorithm>

namespace fabia::belief {
namespace {

/// Added to each variance. It keeps the regressions on near duplicates small.
constexpr double kRidge = 1e-3;

/// Rows of a matrix per task, and pivots per parallel phase.
constexpr int kBlockSize = 8;

using SquareMatrix = std::vector<std::vector<double>>;

/// Calls `process(begin, end)` in parallel, for consecutive blocks of [0, count).
void for_each_block(Backend& backend, int count, double cycles,
                    const std::function<void(int, int)>& process) {
  backend.run_host_tasks(ceil_div(count, kBlockSize), cycles, [&](int block) {
    process(block * kBlockSize, std::min(count, (block + 1) * kBlockSize));
  });
}

std::vector<float> compute_column_means(const Array& values) {
  std::vector<float> means(values.columns);
  for (int row = 0; row < values.rows; ++row) {
    for (int unit = 0; unit < values.columns; ++unit) means[unit] += values(row, unit);
  }
  for (float& mean : means) mean /= static_cast<float>(values.rows);
  return means;
}

SquareMatrix compute_covariance(Backend& backend, const Array& values,
                                const std::vector<float>& means) {
  const int width = static_cast<int>(values.columns);
  SquareMatrix covariance(width, std::vector<double>(width));
  for_each_block(backend, width, 0.25 * values.rows * width * width, [&](int begin, int end) {
    Array sums(end - begin, end);
    std::vector<float> deviations(end);
    for (int row = 0; row < values.rows; ++row) {
      for (int j = 0; j < end; ++j) deviations[j] = values(row, j) - means[j];
      for (int i = begin; i < end; ++i) {
        const float deviation = deviations[i];
        float* const row_sums = &sums(i - begin, 0);
        for (int j = 0; j <= i; ++j) row_sums[j] += deviation * deviations[j];
      }
    }
    for (int i = begin; i < end; ++i) {
      for (int j = 0; j <= i; ++j)
        covariance[i][j] = covariance[j][i] = sums(i - begin, j) / values.rows;
      covariance[i][i] += kRidge;
    }
  });
  return covariance;
}

/// Sweeps row `index` on `pivot`, given the pivot's row before the sweep. A `sign` of 1 adds the
/// pivot to the swept set, and -1 removes it.
void sweep_row(std::vector<double>& row, int index, const std::vector<double>& pivot_row, int pivot,
               double sign) {
  if (index == pivot) {
    for (std::size_t j = 0; j < row.size(); ++j) row[j] = sign * pivot_row[j] / pivot_row[pivot];
    row[pivot] = -1 / pivot_row[pivot];
    return;
  }
  const double factor = pivot_row[index] / pivot_row[pivot];
  for (std::size_t j = 0; j < row.size(); ++j) row[j] -= factor * pivot_row[j];
  row[pivot] = sign * factor;
}

/// A row's update depends only on the pivot row. So a block of pivots is applied to its own rows
/// first, and then to all other blocks in parallel.
void sweep_all_units(Backend& backend, SquareMatrix& matrix) {
  const int width = static_cast<int>(matrix.size());
  for (int first_pivot = 0; first_pivot < width; first_pivot += kBlockSize) {
    const int end_pivot = std::min(width, first_pivot + kBlockSize);
    SquareMatrix pivot_rows;
    for (int pivot = first_pivot; pivot < end_pivot; ++pivot) {
      pivot_rows.push_back(matrix[pivot]);
      for (int i = first_pivot; i < end_pivot; ++i)
        sweep_row(matrix[i], i, pivot_rows.back(), pivot, 1);
    }
    for_each_block(backend, width, 1.0 * kBlockSize * width * width, [&](int begin, int end) {
      if (begin == first_pivot) return;
      for (int i = begin; i < end; ++i) {
        for (int pivot = first_pivot; pivot < end_pivot; ++pivot)
          sweep_row(matrix[i], i, pivot_rows[pivot - first_pivot], pivot, 1);
      }
    });
  }
}

}  // namespace

UnitMapping select_redundant_units(Backend& backend, const Array& activations, const Array& weights,
                                   const std::vector<float>& output_variances, int count) {
  const int width = static_cast<int>(activations.columns);
  UnitMapping mapping = UnitMapping::make_identity(width);
  mapping.means = compute_column_means(activations);
  if (count == width) return {{}, mapping.means};
  std::vector<int>& retained = mapping.source_indices;
  SquareMatrix swept = compute_covariance(backend, activations, mapping.means);
  sweep_all_units(backend, swept);

  Array merged_weights = weights;  // include the regressions of the removed units
  std::vector<double> losses(width);
  std::vector<int> removed;
  const auto update_loss = [&](int unit) {
    if (!removed.empty()) {
      const auto coefficient = static_cast<float>(swept[removed.back()][unit]);
      for (int output = 0; output < weights.columns; ++output)
        merged_weights(unit, output) += coefficient * merged_weights(removed.back(), output);
    }
    double effect = 0;
    for (int output = 0; output < weights.columns; ++output) {
      const float weight = merged_weights(unit, output);
      effect += weight * weight * output_variances[output];
    }
    losses[unit] = effect / -swept[unit][unit];
  };
  while (std::ssize(removed) < count) {
    for_each_block(backend, std::ssize(retained), 5.0 * retained.size() * weights.columns,
                   [&](int begin, int end) {
                     for (int index = begin; index < end; ++index) update_loss(retained[index]);
                   });
    const int pivot = std::ranges::min(retained, {}, [&](int unit) { return losses[unit]; });
    removed.push_back(pivot);
    std::erase(retained, pivot);
    const std::vector<double> pivot_row = swept[pivot];
    for_each_block(backend, width, 1.0 * width * width, [&](int begin, int end) {
      for (int i = begin; i < end; ++i) sweep_row(swept[i], i, pivot_row, pivot, -1);
    });
  }

  mapping.coefficients = Array(std::ssize(retained), width);
  for (int index = 0; index < std::ssize(retained); ++index) {
    for (const int unit : removed)
      mapping.coefficients(index, unit) = static_cast<float>(swept[unit][retained[index]]);
  }
  return mapping;
}

}  // namespace fabia::belief
