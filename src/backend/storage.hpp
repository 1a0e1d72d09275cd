// Owners of backend memory, and copies to and from the host.
#pragma once

#include <cstdint>
#include <vector>

#include "backend/backend.hpp"
#include "core/views.hpp"
#include "fabia/array.hpp"
#include "fabia/bit_table.hpp"

namespace fabia {

/// A flat array, followed by `kPanelWidth` zeros that elementwise kernels may read.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Backend& backend, std::size_t size)
      : memory_(backend.allocate((size + kPanelWidth) * sizeof(T))), size_(size) {}
  Buffer(Backend& backend, const std::vector<T>& values) : Buffer(backend, values.size()) {
    upload(backend, values);
  }

  T* data() const { return static_cast<T*>(memory_.get()); }
  std::size_t size() const { return size_; }
  void upload(Backend& backend, const std::vector<T>& values) {
    backend.copy(data(), values.data(), size_ * sizeof(T));
  }
  std::vector<T> download(Backend& backend) const {
    std::vector<T> values(size_);
    backend.copy(values.data(), data(), size_ * sizeof(T));
    return values;
  }

  /// Calls `write(T*)` to fill the buffer. It may skip elements that are already zero.
  template <class Write>
  void fill(Backend& backend, Write write) {
    if (backend.shares_host_memory()) return void(write(data()));
    std::vector<T> staging(size_);
    write(staging.data());
    upload(backend, staging);
  }
  /// Calls `read(T*)` with the contents, in host memory.
  template <class Read>
  void inspect(Backend& backend, Read read) const {
    read(backend.shares_host_memory() ? data() : download(backend).data());
  }

 private:
  Allocation memory_;
  std::size_t size_ = 0;
};

/// An owning view. Copies share the memory.
class Matrix : public MatrixView {
 public:
  Matrix() = default;
  Matrix(Backend& backend, int row_count, int column_count);
  Matrix(Backend& backend, int row_count, int column_count, const float* row_major,
         float padding = 0);
  Matrix(Backend& backend, const Array& array)
      : Matrix(backend, array.rows, array.columns, array.values.data()) {}

  void clear(Backend& backend);
  /// Copies the first `download_row_count` rows.
  void download(Backend& backend, int download_row_count, float* row_major) const;
  Array download(Backend& backend) const;

  static double estimate_bytes(double row_count, double column_count) {
    return (row_count + kPanelWidth) * (column_count + kPanelWidth) * sizeof(float);
  }

 private:
  Buffer<float> memory_;
};

/// The products in which a bit matrix is an operand, and for which it needs indexes.
enum class IndexUsage { kNone, kForward, kForwardAndGradient };

/// Whether sparse indexes are faster for bits with this fraction of ones.
inline bool prefers_sparse(double density) { return density < 0.25; }

/// An owning view. Copies share the memory.
class BitMatrix : public BitsView {
 public:
  BitMatrix() = default;
  BitMatrix(Backend& backend, int row_count, int column_count, IndexUsage index_usage,
            bool is_sparse = false);

  /// Both copy as many rows as source and target have. `download` writes from `first_row` on.
  void upload(Backend& backend, const BitTable& table);
  void download(Backend& backend, BitTable& table, std::int64_t first_row = 0) const;

 private:
  Buffer<std::uint16_t> memory_;
  Allocation row_index_;
  Allocation column_index_;
};

/// A `BitTable` that operators can read. The table must outlive it.
class DeviceDataset : public TableView {
 public:
  DeviceDataset(Backend& backend, const BitTable& table);

 private:
  Allocation memory_;
};

/// A matrix, with Adam's moments if it is being trained.
struct Parameter {
  void allocate_moments(Backend& backend);
  operator ParameterView() const { return {value, first_moment, second_moment}; }

  Matrix value;
  Matrix first_moment = {};
  Matrix second_moment = {};
};

}  // namespace fabia
