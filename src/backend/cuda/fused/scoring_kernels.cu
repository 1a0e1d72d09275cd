// Importance weights in one kernel. A warp takes 32 draws through every layer, with their units in
// shared memory and their logits in registers, and writes one float for each.
#include "backend/cuda/fused/bernoulli.cuh"
#include "backend/cuda/fused/scoring_kernels.hpp"
#include "backend/cuda/fused/warp_product.cuh"

namespace fabia::cuda::fused {
namespace {

using Logits = WarpProduct<kChunkSize>;
constexpr int kRowCount = Logits::kLaneRowCount;

__global__ void __launch_bounds__(kScoringThreadCount, 1)
    pack_layer(const __grid_constant__ PackLayerLaunch launch) {
  const Product& product = launch.target.product;
  const int index = blockIdx.x * kScoringThreadCount + threadIdx.x;
  const int row = index / product.matrix.stride, column = index % product.matrix.stride;
  const bool is_column = column < product.column_count;
  if (row == 0) launch.target.bias[column] = is_column ? launch.bias(0, column) : kOffLogit;
  if (row >= launch.input_count || !is_column) return;
  if (column == 0 && launch.center) product.offsets(row, 0) = to_half(-launch.center[row]);
  const float weight = launch.weights(row, column);
  product.matrix(row, column) = to_half(weight);
  if (!(fabsf(weight) <= launch.max_weight)) atomicOr(launch.has_large_weight, 1);
}

/// Returns the total over four consecutive lanes of `parts[lane % 4]`, which belongs to the draw
/// with this lane's index.
template <class T>
FABIA_DEVICE T sum_for_own_draw(const T (&parts)[kRowCount]) {
  T own = 0;
  FABIA_UNROLL
  for (int row = 0; row < kRowCount; ++row) {
    const T total = sum_lanes<4>(parts[row]);
    if (row == get_lane() % 4) own = total;
  }
  return own;
}

/// 32 draws. Lane i owns draw i, and computes logits for the four draws of its group of lanes.
class DrawGroup {
 public:
  __device__ __forceinline__ DrawGroup(const ScoringLaunch& launch, int draw)
      : launch_(launch),
        words_(static_cast<std::uint32_t*>(get_dynamic_shared_memory()) +
               get_warp() * kWarpSize * launch.chunk_count),
        key_(launch.keys[draw]),
        data_row_(draw / (launch.log_weights.column_count / launch.data.row_count)) {}

  __device__ __forceinline__ float compute_log_weight() {
    const float first_level = sample_first_level();
    for (int level = 2; level <= launch_.depth; ++level) sample_upper_level(level);
    __syncwarp();
    for (int level = 0; level <= launch_.depth; ++level) score_level(level);
    return first_level + sum_for_own_draw(sums_);
  }

 private:
  __device__ __forceinline__ PackedBits get_units(int level) const {
    return {words_ + launch_.levels[level].first_chunk * kWarpSize, kWarpSize};
  }

  /// The value of the draw that is this lane's row `row` of a product.
  template <class T>
  FABIA_DEVICE T get_for_row(T own, int row) {
    return __shfl_sync(kFullWarpMask, own, Logits::get_row(row));
  }

  /// A draw's logits are those of its data row, so each lane samples its own. Returns -log q.
  __device__ __forceinline__ float sample_first_level() const {
    const ScoringLevel& level = launch_.levels[1];
    const int width = level.generative.product.column_count;
    float total = 0;
    for (int chunk = 0; chunk * kChunkSize < width; ++chunk) {
      const int end = math::min(width, (chunk + 1) * kChunkSize);
      NegativeLogProbability sum;
      std::uint32_t word = 0;
      for (int first = chunk * kChunkSize; first < end; first += 4) {
        Vector4<float> logits = as_vector<float>(&launch_.first_logits(data_row_, first));
        const Vector4<float> shifts =
            level.shifts ? as_vector<float>(&level.shifts(data_row_, first)) : Vector4<float>{};
        const auto unit_ids =
            *reinterpret_cast<const Vector4<std::uint32_t>*>(level.unit_ids + first);
        std::uint32_t bits = 0;
        FABIA_UNROLL
        for (int i = 0; i < 4; ++i) {
          const auto distribution =
              make_bernoulli(first + i < end ? logits[i] + shifts[i] : kOffLogit);
          const bool value = distribution.sample(random::uniform<float>(key_, 1, unit_ids[i]));
          sum.add(distribution, value);
          if (value) bits |= 1 << i;
        }
        word |= bits << first % kChunkSize;
      }
      get_units(1).get_word(chunk, get_lane()) = word;
      total += sum.get();
    }
    return total;
  }

  /// The logits of a layer's outputs from `chunk` on, given the units of `input_level`.
  template <int kWidth>
  __device__ __forceinline__ WarpProduct<kWidth> compute_logits(const PackedLayer& layer,
                                                                int input_level, int chunk) const {
    WarpProduct<kWidth> logits;
    const float* const biases = layer.bias + chunk * kChunkSize + Logits::get_column(0);
    FABIA_UNROLL
    for (int column = 0; column < logits.kLaneColumnCount; column += 2) {
      const auto pair =
          *reinterpret_cast<const float2*>(biases + Logits::get_column_offset(column));
      FABIA_UNROLL
      for (int row = 0; row < kRowCount; ++row) {
        logits(row, column) = pair.x, logits(row, column + 1) = pair.y;
      }
    }
    if (input_level > launch_.depth) return logits;
    Product product = layer.product;
    product.bits = get_units(input_level);
    logits.template accumulate<UnitAxis::kDepth>(product, 0, chunk * kChunkSize, 0, 1);
    return logits;
  }

  __device__ __forceinline__ void sample_upper_level(int level_index) {
    const ScoringLevel& level = launch_.levels[level_index];
    const int width = level.recognition.product.column_count;
    __syncwarp();
    for (int chunk = 0; chunk * kChunkSize < width; ++chunk) {
      Logits logits = compute_logits<kChunkSize>(level.recognition, level_index - 1, chunk);
      std::uint32_t words[kRowCount] = {};
      FABIA_UNROLL
      for (int row = 0; row < kRowCount; ++row) {
        const random::Key key = get_for_row(key_, row);
        const int data_row = get_for_row(data_row_, row);
        NegativeLogProbability sum;
        FABIA_UNROLL
        for (int column = 0; column < Logits::kLaneColumnCount; ++column) {
          const int unit = math::min(chunk * kChunkSize + Logits::get_column(column), width - 1);
          const auto distribution = make_bernoulli(
              logits(row, column) + (level.shifts ? level.shifts(data_row, unit) : 0));
          const bool value =
              distribution.sample(random::uniform<float>(key, level_index, level.unit_ids[unit]));
          sum.add(distribution, value);
          words[row] |= std::uint32_t{value} << Logits::get_column(column);
        }
        sums_[row] += sum.get();
      }
      get_units(level_index).get_word(chunk, get_lane()) = sum_for_own_draw(words);
    }
  }

  /// The bits of a tile of columns in this lane's data row.
  __device__ __forceinline__ std::uint64_t load_data_bits(const BitsView& bits, int chunk) const {
    const int first_panel = chunk * kChunkSize / kPanelWidth;
    const int panel_count = bits.panel_count() - first_panel;
    const std::uint16_t* const words = &bits.get_word(first_panel, data_row_);
    std::uint64_t result = 0;
    FABIA_UNROLL
    for (int panel = 0; panel < kScoringTileWidth / kPanelWidth; ++panel) {
      if (panel < panel_count)
        result |= std::uint64_t{words[panel * bits.stride]} << panel * kPanelWidth;
    }
    return result;
  }

  /// The bits of a tile of a hidden level's units in this lane's draw.
  __device__ __forceinline__ std::uint64_t load_unit_bits(int level, int width, int chunk) const {
    const PackedBits units = get_units(level);
    const bool has_next = (chunk + 1) * kChunkSize < width;
    const std::uint64_t next = has_next ? units.get_word(chunk + 1, get_lane()) : 0;
    return units.get_word(chunk, get_lane()) | next << kChunkSize;
  }

  /// Calls `visit(column, word)` for this lane's columns of a tile, with the column's bit in row
  /// `row` as the top bit of `word`.
  template <class Visit>
  FABIA_DEVICE void for_each_bit(std::uint64_t own_bits, int row, Visit visit) {
    const std::uint64_t bits = get_for_row(own_bits, row);
    const std::uint32_t words[] = {static_cast<std::uint32_t>(bits) >> Logits::get_column(0),
                                   static_cast<std::uint32_t>(bits >> 32) >> Logits::get_column(0)};
    FABIA_UNROLL
    for (int column = 0; column < kScoringTileWidth / 4; ++column) {
      const int offset = Logits::get_column_offset(column);
      visit(column, words[offset / kChunkSize] << (kChunkSize - 1 - offset % kChunkSize));
    }
  }

  __device__ __forceinline__ void score_level(int level) {
    const PackedLayer& layer = launch_.levels[level].generative;
    const int width = layer.product.column_count;
    const bool has_missing = level == 0 && launch_.missing_mask.words;
    for (int chunk = 0; chunk * kChunkSize < width; chunk += kScoringTileWidth / kChunkSize) {
      const std::uint64_t values =
          level == 0 ? load_data_bits(launch_.data, chunk) : load_unit_bits(level, width, chunk);
      auto logits = compute_logits<kScoringTileWidth>(layer, level + 1, chunk);
      if (has_missing) {
        // A missing cell has the value 0, which then gets probability 1.
        const std::uint64_t missing = load_data_bits(launch_.missing_mask, chunk);
        FABIA_UNROLL
        for (int row = 0; row < kRowCount; ++row) {
          for_each_bit(missing, row, [&](int column, std::uint32_t word) {
            if (word >> 31) logits(row, column) = kOffLogit;
          });
        }
      }
      FABIA_UNROLL
      for (int row = 0; row < kRowCount; ++row) {
        NegativeLogProbability sum;
        for_each_bit(values, row,
                     [&](int column, std::uint32_t word) { sum.add(logits(row, column), word); });
        sums_[row] -= sum.get();
      }
    }
  }

  const ScoringLaunch& launch_;
  std::uint32_t* words_;
  random::Key key_;
  int data_row_;
  float sums_[kRowCount] = {};  // this lane's parts of log p - log q
};

__global__ void __launch_bounds__(kScoringThreadCount, 2)
    compute_log_weights(const __grid_constant__ ScoringLaunch launch) {
  const int draw = blockIdx.x * kScoringThreadCount + threadIdx.x;
  const int draw_count = launch.log_weights.column_count;
  if (draw - get_lane() >= draw_count) return;
  const float log_weight = DrawGroup(launch, math::min(draw, draw_count - 1)).compute_log_weight();
  if (draw < draw_count) launch.log_weights(0, draw) = log_weight;
}

}  // namespace

PackLayerKernel get_pack_layer_kernel() { return pack_layer; }
ScoringKernel get_scoring_kernel() { return compute_log_weights; }

}  // namespace fabia::cuda::fused
