// Thins cells of points by balanced twins, one CUDA block to a cell. `cpu/twins.py` has the algebra.

struct Cell {
  int size;
  float* distances;  // size by size
  float* field;
  unsigned* nearest;  // for each step of the walk, the lowest key that any thread has offered
  int* signs;         // by point: 1 if it is kept, -1 if it is dropped, 0 while that is open

  // Twins with r = 2. A key is a distance with the position in its last bits, so none tie.
  __device__ void walk_in_pairs(int start, unsigned mask) const {
    for (int step = 1, here = start; step < size; here = nearest[step++] & mask) {
      for (int j = threadIdx.x; j < size; j += THREADS) {
        if (j == here) signs[j] = 1;
        if (!signs[j]) atomicMin(nearest + step, (__float_as_uint(distances[here * size + j]) & ~mask) | j);
      }
      __syncthreads();
    }
  }

  // Gives the pair (a, b) the signs that oppose the field of all other pairs.
  __device__ void balance(int a, int b) const {
    const int before = signs[a];
    const float pull = field[a] - field[b] - 2 * before * distances[a * size + b];
    const int after = pull > 0 ? -1 : 1;
    if (after == before) return;  // all threads agree on this
    __syncthreads();
    for (int j = threadIdx.x; j < size; j += THREADS)
      field[j] += (after - before) * (distances[b * size + j] - distances[a * size + j]);
    if (threadIdx.x == 0) signs[a] = after, signs[b] = -after;
    __syncthreads();
  }
};

// `scratch` holds `room` by `room` distances for each block. `draws` is cells by 3.
KERNEL thin_cells(const float* points, int width, const i64* order, const i64* bounds,
                  const float* scales, const i64* metric, const i64* kept_bounds, const i64* draws,
                  i64 cells, int room, float* scratch, i64* kept) {
  DYNAMIC_SHARED(float, shared);
  FOR_EACH_TASK(c, cells) {
    const int size = (int)(bounds[c + 1] - bounds[c]), start = (int)draws[3 * c];
    const int dropped = size - (int)(kept_bounds[c + 1] - kept_bounds[c]);
    const i64* members = order + bounds[c];
    const Cell cell{size, scratch + (i64)blockIdx.x * room * room, shared,
                    (unsigned*)shared + room, (int*)shared + 2 * room};
    auto point = [&](int i) { return (const Lanes<float>*)(points + members[i] * width); };
    const auto* scale = (const Lanes<float>*)(scales + metric[c] * width);
    unsigned mask = 1;
    while (mask < size) mask = 2 * mask + 1;

    __syncthreads();  // the last cell has been written out
    for (int j = threadIdx.x; j < size; j += THREADS)
      cell.field[j] = cell.signs[j] = 0, cell.nearest[j] = j ? ~0u : start;
    for (int pair = threadIdx.x; pair < size * size; pair += THREADS)
      cell.distances[pair] = sqrtf(squared_distance(point(pair / size), point(pair % size), scale, width));
    __syncthreads();
    cell.walk_in_pairs(start, mask);
    for (int j = threadIdx.x; j < size; j += THREADS) cell.signs[j] = 0;
    __syncthreads();

    const int pairs = size / 2, count = min(dropped, pairs);
    for (int sweep = 0; sweep < SIGN_SWEEPS; ++sweep) {
      for (int k = 0; k < count; ++k) {
        const unsigned* twins = cell.nearest + size % 2 + 2 * ((k * pairs + (int)draws[3 * c + 1]) / count);
        cell.balance(twins[0] & mask, twins[1] & mask);
      }
    }
    if (threadIdx.x == 0) {
      const int losing = draws[3 * c + 2] ? -1 : 1;
      if (dropped > pairs) cell.signs[start] = losing;
      i64 at = kept_bounds[c];
      for (int i = 0; i < size; ++i)
        if (cell.signs[i] != losing) kept[at++] = members[i];
    }
  }
}
