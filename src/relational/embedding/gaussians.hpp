// The variational posterior q of a parameter matrix: on the host, on the backend, and in training.
#pragma once

#include "backend/storage.hpp"

namespace fabia::relational {

/// An independent Gaussian for each element. With an empty `log_sd` it is a point estimate.
struct DiagonalGaussian {
  bool is_point_estimate() const { return log_sd.rows == 0; }
  DiagonalGaussian select_rows(const std::vector<int>& rows) const;
  DiagonalGaussian select_columns(const std::vector<int>& columns) const;

  Array mean;
  Array log_sd = {};
};

/// A DiagonalGaussian in backend memory, with storage for one sample.
struct DeviceGaussian {
  DeviceGaussian(Backend& backend, const DiagonalGaussian& gaussian);

  /// The noise depends on `key`, the optimizer's step, and each row's id (by default its index).
  void enqueue_sampling(Backend& backend, random::Key key,
                        const OptimizerState* optimizer_state = nullptr,
                        const int* row_ids = nullptr) const {
    backend.run(SampleGaussians{mean.value, log_sd.value, key, optimizer_state, row_ids, sample});
  }

  Parameter mean;
  Parameter log_sd;
  Matrix sample;
};

/// A DeviceGaussian under training, whose prior has mean zero and one variance per column.
struct VariationalParameter : DeviceGaussian {
  VariationalParameter(Backend& backend, const DiagonalGaussian& initial_posterior, double prior_sd,
                       float learning_rate_scale);

  DiagonalGaussian download(Backend& backend) const;
  /// Sets each column's prior variance to the value that maximizes the bound.
  void update_prior(Backend& backend);

  Matrix gradient;
  Matrix prior_precision;
  float learning_rate_scale;
};

}  // namespace fabia::relational
