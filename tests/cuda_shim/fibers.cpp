// The thread scheduler. Built without sanitizers, which do not follow a change of stack.
#include <ucontext.h>

#include <cstdio>
#include <deque>
#include <memory>
#include <vector>

#include "shim.hpp"

dim3 threadIdx, blockIdx, gridDim;

namespace shim {
namespace {

constexpr int kMaxThreadCount = 512;
constexpr int kWarpSize = 32;
constexpr std::size_t kStackBytes = 64 << 10;

enum class State { kReady, kAtWarpBarrier, kAtBlockBarrier, kPolling, kDone };
using JumpBuffer = void* [5];

struct Fiber {
  JumpBuffer context;
  State state;
  int exchange_count;
  std::unique_ptr<char[]> stack;
};

struct Block {
  unsigned index;
  bool is_done;
  std::vector<char> shared_memory;
  Fiber fibers[kMaxThreadCount];
  /// Two sets, since a lane may reach the next exchange before the others have read this one.
  LaneRegisters registers[2][kMaxThreadCount];
};

std::deque<Block> resident_blocks;
Block* current_block;
const KernelLaunch* current_launch;
JumpBuffer scheduler;
bool is_reversed_launch;
bool supports_tf32;
bool has_progress;

[[noreturn]] void fail(const char* message) {
  std::fprintf(stderr, "CUDA shim, block %u: %s\n", blockIdx.x, message);
  std::abort();
}

[[gnu::noipa, noreturn]] void jump(JumpBuffer target) { __builtin_longjmp(target, 1); }

/// Far cheaper than swapcontext, which makes a system call.
[[gnu::noipa]] void switch_context(JumpBuffer source, JumpBuffer target) {
  if (__builtin_setjmp(source) == 0) jump(target);
}

Fiber& get_current_fiber() { return current_block->fibers[threadIdx.x]; }

void suspend(State state) {
  Fiber& fiber = get_current_fiber();
  fiber.state = state;
  has_progress |= state != State::kPolling;
  switch_context(fiber.context, scheduler);
}

[[noreturn]] void run_fiber() {
  for (;;) {
    suspend(State::kDone);
    current_launch->run_thread();
  }
}

[[gnu::noipa]] void create_stack(Fiber& fiber) {
  fiber.stack.reset(new char[kStackBytes]);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {fiber.stack.get(), 0, kStackBytes};
  context.uc_link = nullptr;
  makecontext(&context, run_fiber, 0);
  if (__builtin_setjmp(scheduler) == 0) setcontext(&context);
}

unsigned get_scheduled_index(unsigned position, unsigned count) {
  return is_reversed_launch ? count - 1 - position : position;
}

void start_block(Block& block, unsigned index) {
  current_block = &block;
  block.index = index;
  block.is_done = false;
  block.shared_memory = std::vector<char>(current_launch->shared_byte_count, -1);  // NaN
  for (threadIdx.x = 0; threadIdx.x < current_launch->thread_count; ++threadIdx.x) {
    Fiber& fiber = get_current_fiber();
    if (!fiber.stack) create_stack(fiber);
    fiber.state = State::kReady;
    fiber.exchange_count = 0;
  }
}

/// Runs a warp as far as it can go alone, which is what exposes a missing barrier.
State run_warp(int first_thread) {
  Fiber* const lanes = current_block->fibers + first_thread;
  while (lanes->state != State::kAtBlockBarrier && lanes->state != State::kDone) {
    for (int position = 0; position < kWarpSize; ++position) {
      threadIdx.x = first_thread + get_scheduled_index(position, kWarpSize);
      switch_context(scheduler, get_current_fiber().context);
    }
    for (int lane = 1; lane < kWarpSize; ++lane) {
      if (lanes[lane].state != lanes->state) fail("part of a warp missed a barrier or a shuffle");
    }
    if (lanes->state == State::kPolling) break;
  }
  return lanes->state;
}

/// Runs a block until it ends or waits for another block.
void run_block(Block& block) {
  current_block = &block;
  blockIdx.x = block.index;
  const unsigned thread_count = current_launch->thread_count, warp_count = thread_count / kWarpSize;
  for (;;) {
    bool is_polling = false;
    unsigned done_count = 0;
    for (unsigned position = 0; position < warp_count; ++position) {
      const State state = run_warp(get_scheduled_index(position, warp_count) * kWarpSize);
      is_polling |= state == State::kPolling;
      done_count += state == State::kDone;
    }
    block.is_done = done_count == warp_count;
    if (is_polling || block.is_done) return;
    if (done_count > 0) fail("part of a block missed a barrier");
    for (unsigned thread = 0; thread < thread_count; ++thread) {
      block.fibers[thread].state = State::kReady;
    }
  }
}

}  // namespace

void run_grid(const KernelLaunch& launch) {
  if (launch.block_count == 0 || launch.thread_count > kMaxThreadCount ||
      launch.thread_count % kWarpSize != 0) {
    fail("invalid launch shape");
  }
  ++counters.kernel_count;
  current_launch = &launch;
  gridDim.x = launch.block_count;
  supports_tf32 = get_capability() >= 80;
  is_reversed_launch = is_reversed();
  const unsigned resident_count = launch.is_cooperative ? launch.block_count : 1;
  if (resident_blocks.size() < resident_count) resident_blocks.resize(resident_count);
  for (unsigned first = 0; first < launch.block_count; first += resident_count) {
    for (unsigned slot = 0; slot < resident_count; ++slot) {
      start_block(resident_blocks[slot], get_scheduled_index(first + slot, launch.block_count));
    }
    for (bool is_running = true; is_running;) {
      is_running = has_progress = false;
      for (unsigned slot = 0; slot < resident_count; ++slot) {
        if (!resident_blocks[slot].is_done) run_block(resident_blocks[slot]);
        is_running |= !resident_blocks[slot].is_done;
      }
      if (!has_progress) fail("deadlock: every block waits for another");
    }
  }
}

const LaneRegisters* exchange_in_warp(unsigned mask, const LaneRegisters& own) {
  if (mask != 0xffffffff) fail("only whole warps can exchange registers");
  const unsigned thread = threadIdx.x;
  LaneRegisters* const set = current_block->registers[get_current_fiber().exchange_count++ % 2];
  set[thread] = own;
  suspend(State::kAtWarpBarrier);
  return set + thread / kWarpSize * kWarpSize;
}

}  // namespace shim

void __syncthreads() { shim::suspend(shim::State::kAtBlockBarrier); }

unsigned load_acquire(const unsigned* counter) {
  shim::suspend(shim::State::kPolling);
  return *counter;
}

void* get_dynamic_shared_memory() { return shim::current_block->shared_memory.data(); }

bool has_tf32() { return shim::supports_tf32; }
