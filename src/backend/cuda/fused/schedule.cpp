#include "backend/cuda/fused/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace fabia::cuda::fused {
namespace {

/// Null for a job that has no product.
const Product* get_product(const Job& job) {
  if (job.kind == Job::Kind::kLayer) return &job.layer.product;
  return job.kind == Job::Kind::kUpdate ? &job.update.product : nullptr;
}

int count_product_tasks(const Product& product, int tile_width, int split_count) {
  const int tile_count =
      get_chunk_count(product.row_count) * ceil_div(product.column_count, tile_width);
  return ceil_div(tile_count * split_count, kBlockWarpCount);
}

/// Instructions that one warp executes in a task of a product, approximately.
int estimate_task_cost(const Job& job, int tile_width) {
  const Product* const product = get_product(job);
  if (!product) return 0;
  const bool samples =
      job.kind == Job::Kind::kLayer && job.layer.epilogue == LayerJob::Epilogue::kSample;
  return ceil_div(product->chunk_count, job.split_count) * (40 + 2 * tile_width) +
         tile_width / job.split_count * (samples ? 130 : 45);
}

/// Halves the costliest tasks for as long as every task keeps a block to itself.
void split_products(Phase& phase, int tile_width, int block_count) {
  const auto get_cost = [&](const Job& job) { return estimate_task_cost(job, tile_width); };
  int free_block_count = block_count;
  for (Job& job : phase) {
    if (const Product* product = get_product(job)) {
      job.task_count = count_product_tasks(*product, tile_width, 1);
    }
    free_block_count -= job.task_count;
  }
  for (;;) {
    Job& job = *std::ranges::max_element(phase, {}, get_cost);
    if (!get_product(job) || job.split_count == kBlockWarpCount) break;
    const int task_count = count_product_tasks(*get_product(job), tile_width, 2 * job.split_count);
    free_block_count -= task_count - job.task_count;
    if (free_block_count < 0) break;
    job.split_count *= 2;
    job.task_count = task_count;
  }
  // The cheapest tasks come last, to the blocks that get a task more than the others.
  std::ranges::stable_sort(phase, std::greater(), get_cost);
}

double estimate_gradient_cost(const Job& job) {
  if (job.kind == Job::Kind::kNvilGradient) {
    return job.nvil_gradient.level.width + job.nvil_gradient.readout.column_count;
  }
  const LocalGradientJob& local = job.local_gradient;
  return 1.0 * local.level.width * (local.below.output_count + local.above.output_count);
}

/// Chooses the rectangle of patches that finishes soonest on `block_count` blocks.
void divide_local_gradient(Job& job, int batch_size, int block_count) {
  constexpr int kOverheadInOutputs = 6;  // a task's setup and reduction
  LocalGradientJob& local = job.local_gradient;
  const int output_count = local.below.output_count + local.above.output_count;
  double min_cost = std::numeric_limits<double>::infinity();
  for (int rows = 1; rows <= local.kMaxPatchCount; ++rows) {
    for (int units = 1; rows * units <= local.kMaxPatchCount; ++units) {
      const int task_count = ceil_div(batch_size, rows * local.kPatchSize) *
                             ceil_div(local.level.width, units * local.kPatchSize);
      const double thread_outputs = 1.0 * output_count / (kBlockThreadCount / (rows * units));
      // Patches side by side share their loads: 32 bytes for rows, and 16 for units.
      const double traffic = (2.0 * ceil_div(rows, 2) + ceil_div(units, 2)) / (rows * units);
      const double cost = ceil_div(task_count, block_count) *
                          (thread_outputs * (1 + traffic / 2) + kOverheadInOutputs);
      if (cost >= min_cost) continue;
      min_cost = cost;
      local.row_patch_count = rows;
      local.unit_patch_count = units;
      job.task_count = task_count;
    }
  }
}

void divide_nvil_gradient(Job& job, int batch_size, int block_count) {
  constexpr int kMinItemCount = 4 * 32;  // a warp for each of a multiprocessor's four schedulers
  NvilGradientJob& nvil = job.nvil_gradient;
  const int items_per_row_chunk =
      (nvil.level.width + nvil.readout.column_count) * nvil.kItemsPerChunk;
  const int item_count = get_chunk_count(batch_size) * items_per_row_chunk;
  // A range of items may start inside one chunk of rows and end inside another.
  const int max_item_count = (kMaxTaskSignalCount / kChunkSize - 1) * items_per_row_chunk;
  nvil.items_per_task =
      std::clamp(ceil_div(item_count, block_count), kMinItemCount, max_item_count);
  job.task_count = ceil_div(item_count, nvil.items_per_task);
}

/// Gives each job a number of blocks in proportion to its cost.
void divide_gradients(Phase& phase, int batch_size, int block_count) {
  std::ranges::stable_sort(phase, {}, estimate_gradient_cost);
  double remaining_cost = 0;
  for (const Job& job : phase) remaining_cost += estimate_gradient_cost(job);
  for (Job& job : phase) {
    const double cost = estimate_gradient_cost(job);
    const int job_block_count =
        std::max(1, static_cast<int>(std::ceil(block_count * (cost / remaining_cost))));
    const bool is_nvil = job.kind == Job::Kind::kNvilGradient;
    (is_nvil ? divide_nvil_gradient : divide_local_gradient)(job, batch_size, job_block_count);
    block_count -= std::min(job.task_count, job_block_count);
    remaining_cost -= cost;
  }
  std::ranges::reverse(phase);
}

}  // namespace

Schedule make_schedule(std::vector<Phase> phases, int batch_size, int tile_width,
                       int max_block_count) {
  Schedule schedule;
  for (Phase& phase : phases) {
    if (get_product(phase.front())) {
      split_products(phase, tile_width, max_block_count);
    } else {
      divide_gradients(phase, batch_size, max_block_count);
    }
    int task_count = 0;
    for (const Job& job : phase) task_count += job.task_count;
    schedule.block_count = std::clamp(task_count, schedule.block_count, max_block_count);
  }

  std::vector<int> state_sizes(schedule.block_count);
  for (Phase& phase : phases) {
    int block = 0;
    for (Job& job : phase) {
      job.first_block = block;
      if (job.kind == Job::Kind::kUpdate) {
        job.task_state_size = 3 * tile_width / job.split_count * kBlockThreadCount;
      }
      for (int task = 0; task < job.task_count; ++task) {
        state_sizes[block] += job.task_state_size;
        block = (block + 1) % schedule.block_count;
      }
      job.ends_phase = &job == &phase.back();
      schedule.jobs.push_back(job);
    }
  }
  schedule.state_size = std::ranges::max(state_sizes);
  return schedule;
}

}  // namespace fabia::cuda::fused
