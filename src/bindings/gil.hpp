// Scoped release and acquisition of the GIL; in a free-threaded build, of the thread state.
//
// During finalization, Python before 3.14 terminates a daemon thread that acquires the GIL by
// unwinding its stack, which aborts the process inside a destructor. These guards block instead.
#pragma once

#include <pybind11/pybind11.h>
#include <unistd.h>

namespace fabia::bindings {

template <class Acquire>
auto acquire_or_block(Acquire acquire) {
  try {
    return acquire();
  } catch (...) {
    for (;;) pause();
  }
}

class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    acquire_or_block([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

class HeldGil {
 public:
  HeldGil() = default;
  HeldGil(const HeldGil&) = delete;
  ~HeldGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = acquire_or_block(PyGILState_Ensure);
};

}  // namespace fabia::bindings
