// Shared by every kernel file. NVRTC has no standard headers, so nothing is included.
typedef long long i64;
typedef unsigned long long u64;

#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS, 2)
#ifndef DYNAMIC_SHARED
#define DYNAMIC_SHARED(type, name) extern __shared__ __align__(16) type name[]
#endif

// Blocks stride over tasks, and threads over items, so that any grid size is correct.
#define FOR_EACH_TASK(task, count) for (i64 task = blockIdx.x; task < (count); task += gridDim.x)
#define FOR_EACH_ITEM(item, count)                                          \
  for (i64 item = (i64)blockIdx.x * THREADS + threadIdx.x; item < (count); \
       item += (i64)gridDim.x * THREADS)

// Coordinates that one instruction loads.
template <class T>
struct alignas(16) Lanes {
  T at[LANES];
};

// Returns sum_c (scale_c (x_c - y_c))^2.
template <class T>
__device__ T squared_distance(const Lanes<T>* x, const Lanes<T>* y, const Lanes<T>* scale, int width) {
  T sum = 0;
#pragma unroll 2
  for (int part = 0; part < width / LANES; ++part) {
    const Lanes<T> a = x[part], b = y[part], s = scale[part];
    for (int lane = 0; lane < LANES; ++lane) {
      const T offset = (a.at[lane] - b.at[lane]) * s.at[lane];
      sum += offset * offset;
    }
  }
  return sum;
}

// Combines one value from each thread in a fixed order, and gives all of them the result.
template <class T, class Combine>
__device__ T across_block(T value, Combine combine) {
  __shared__ T of_warp[THREADS / 32];
  for (int gap = 16; gap > 0; gap /= 2) value = combine(value, __shfl_down_sync(~0u, value, gap));
  __syncthreads();  // the last call's result has been read
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  value = of_warp[0];
  for (int warp = 1; warp < THREADS / 32; ++warp) value = combine(value, of_warp[warp]);
  return value;
}

struct Add {
  template <class T>
  __device__ T operator()(T a, T b) const { return a + b; }
};
struct Least {
  template <class T>
  __device__ T operator()(T a, T b) const { return b < a ? b : a; }
};
struct Greatest {
  template <class T>
  __device__ T operator()(T a, T b) const { return a < b ? b : a; }
};
