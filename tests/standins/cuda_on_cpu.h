// Executes CUDA kernels on the CPU. Blocks run in turn, and each CUDA thread is a fiber that runs
// until it must wait for its warp or its block. This finds wrong arithmetic, wrong indexing and
// missing barriers. It cannot find a missing atomic, or a race between blocks.
#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <utility>
#include <vector>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define DYNAMIC_SHARED(type, name) type* name = (type*)emulator::dynamic_shared

using std::isfinite;
using std::max;
using std::min;

static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

enum Status { FINISHED, BARRIER_NOT_REACHED_BY_ALL, SHARED_MEMORY_OVERRUN };
enum State { READY, AT_WARP_BARRIER, AT_BLOCK_BARRIER, RETURNED };

struct Fiber {
  jmp_buf paused;
  State state;
  unsigned long long offered[2];  // alternate slots, so that one barrier serves each shuffle
  int shuffles;
  char stack[1 << 17];
};

const int MOST_THREADS = 1024, MOST_SHARED = 48 * 1024, GUARD = 4096;
const char POISON = 0x7f;
static Fiber fibers[MOST_THREADS];
static unsigned started = 0;
static jmp_buf scheduler;
static std::function<void()> kernel_call;
alignas(16) static char dynamic_shared[MOST_SHARED + GUARD];

static void pause_as(State state) {
  Fiber& self = fibers[threadIdx.x];
  self.state = state;
  if (!_setjmp(self.paused)) _longjmp(scheduler, 1);
}

static void fiber_main() {
  for (;;) {
    pause_as(RETURNED);
    kernel_call();
  }
}

// ucontext only gives a fiber its stack: switching with it would cost a system call each time.
static void start(unsigned thread) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = fibers[thread].stack;
  context.uc_stack.ss_size = sizeof fibers[thread].stack;
  makecontext(&context, fiber_main, 0);
  threadIdx.x = thread;
  if (!_setjmp(scheduler)) setcontext(&context);
}

static void resume(unsigned thread) {
  threadIdx.x = thread;
  if (!_setjmp(scheduler)) _longjmp(fibers[thread].paused, 1);
}

static bool all_in(State state, unsigned first, unsigned count) {
  return std::all_of(fibers + first, fibers + first + count,
                     [=](const Fiber& fiber) { return fiber.state == state; });
}

// Each warp runs as far ahead as it may, and odd blocks go backwards, to expose missing barriers.
static Status run_block() {
  const unsigned threads = blockDim.x, flip = blockIdx.x % 2;
  for (unsigned t = 0; t < threads; ++t) fibers[t].shuffles = 0;
  do {
    for (unsigned w = 0; w < threads; w += 32) {
      const unsigned first = flip ? threads - 32 - w : w;
      do {
        for (unsigned lane = 0; lane < 32; ++lane) resume(first + (flip ? 31 - lane : lane));
      } while (all_in(AT_WARP_BARRIER, first, 32));
    }
  } while (all_in(AT_BLOCK_BARRIER, 0, threads));
  return all_in(RETURNED, 0, threads) ? FINISHED : BARRIER_NOT_REACHED_BY_ALL;
}

template <class... Parameters, size_t... Index>
void call(void (*kernel)(Parameters...), void** arguments, std::index_sequence<Index...>) {
  kernel(*(Parameters*)arguments[Index]...);
}

template <class... Parameters>
int launch(void (*kernel)(Parameters...), int blocks, int threads, int shared, void** arguments) {
  gridDim.x = blocks;
  blockDim.x = threads;
  kernel_call = [=] { call(kernel, arguments, std::index_sequence_for<Parameters...>{}); };
  while (started < blockDim.x) start(started++);
  for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
    std::memset(dynamic_shared, POISON, sizeof dynamic_shared);
    if (Status status = run_block()) {
      started = 0;  // the fibers are stuck inside the kernel
      return status;
    }
    if (std::count(dynamic_shared + shared, dynamic_shared + shared + GUARD, POISON) != GUARD)
      return SHARED_MEMORY_OVERRUN;
  }
  return FINISHED;
}

template <class... Parameters>
bool sizes_match(void (*)(Parameters...), const int* sizes, int count) {
  return std::vector<int>{sizeof(Parameters)...} == std::vector<int>(sizes, sizes + count);
}

template <class To, class From>
To same_bits(From value) {
  To result;
  std::memcpy(&result, &value, sizeof result);
  return result;
}

}  // namespace emulator

inline void __syncthreads() { emulator::pause_as(emulator::AT_BLOCK_BARRIER); }

template <class T>
T __shfl_down_sync(unsigned, T value, unsigned gap) {
  emulator::Fiber* self = emulator::fibers + threadIdx.x;
  const int slot = self->shuffles++ % 2;
  std::memcpy(&self->offered[slot], &value, sizeof value);
  emulator::pause_as(emulator::AT_WARP_BARRIER);
  return threadIdx.x % 32 + gap < 32 ? emulator::same_bits<T>(self[gap].offered[slot]) : value;
}

template <class T>
T atomicAdd(T* address, T value) { return std::exchange(*address, *address + value); }

template <class T>
T atomicMin(T* address, T value) { return std::exchange(*address, min(*address, value)); }

inline unsigned __float_as_uint(float value) { return emulator::same_bits<unsigned>(value); }
inline long long __double_as_longlong(double value) { return emulator::same_bits<long long>(value); }

#define EXPORT(kernel)                                                                        \
  extern "C" int launch_##kernel(int blocks, int threads, int shared, void** arguments) {    \
    return emulator::launch(kernel, blocks, threads, shared, arguments);                      \
  }                                                                                           \
  extern "C" int sizes_match_##kernel(const int* sizes, int count) {                          \
    return emulator::sizes_match(kernel, sizes, count);                                       \
  }
