// The twinning walk: one CUDA block walks one block of points. `coord` is the points' type.
//
// Each point has a key: its squared distance, with its position in place of the last bits. Keys
// never tie, so "nearest" is a minimum and "the r nearest" is a bound. A thread only ever touches
// the keys of its own points.

const u64 REMOVED = ~0ull;

struct Block {
  const coord* points;
  const i64* members;
  const Lanes<coord>* scale;
  u64* keys;
  int size, width;
  u64 mask;

  __device__ const Lanes<coord>* point(i64 position) const {
    return (const Lanes<coord>*)(points + members[position] * width);
  }

  __device__ u64 key_of(i64 i, const Lanes<coord>* center) const {
    const coord distance = squared_distance(point(i), center, scale, width);
    return ((u64)__double_as_longlong(distance) & ~mask) | i;
  }

  // Keys the points left by their distance from one point, and returns the lowest key.
  __device__ u64 measure_from(i64 position) const {
    const Lanes<coord>* center = point(position);
    u64 lowest = REMOVED;
    for (int i = threadIdx.x; i < size; i += THREADS) {
      if (keys[i] == REMOVED) continue;
      keys[i] = key_of(i, center);
      lowest = min(lowest, keys[i]);
    }
    return across_block(lowest, Least());
  }

  // Removes the `count` lowest keys, found by bisection, and returns the highest of them.
  __device__ u64 remove_lowest(int count) const {
    u64 bound = 0;
    for (u64 low = 0, high = REMOVED / 2;;) {
      bound = low + (high - low) / 2;
      int below = 0;
      for (int i = threadIdx.x; i < size; i += THREADS) below += keys[i] <= bound;
      below = across_block(below, Add());
      if (below == count || low >= high) break;
      if (below < count) low = bound + 1; else high = bound;
    }
    u64 highest = 0;
    for (int i = threadIdx.x; i < size; i += THREADS) {
      if (keys[i] > bound) continue;
      highest = max(highest, keys[i]);
      keys[i] = REMOVED;
    }
    return across_block(highest, Greatest());
  }
};

KERNEL walk_blocks(const coord* points, int width, const i64* order, const i64* bounds,
                   const coord* scales, const i64* metric, const i64* starts, const i64* spans,
                   const i64* pick_bounds, i64 blocks, int most_points, u64* keys, i64* picked) {
  FOR_EACH_TASK(b, blocks) {
    const int size = (int)(bounds[b + 1] - bounds[b]);
    if (size > most_points) continue;
    u64 mask = 1;
    while (mask < size) mask = 2 * mask + 1;
    const auto* scale = (const Lanes<coord>*)(scales + metric[b] * width);
    const Block block{points, order + bounds[b], scale, keys + bounds[b], size, width, mask};
    for (int i = threadIdx.x; i < size; i += THREADS) block.keys[i] = 0;

    const i64 picks = pick_bounds[b + 1] - pick_bounds[b], span = spans[b];
    i64 anchor = starts[b];
    for (i64 k = 0; k < picks; ++k) {
      i64 pick = block.measure_from(anchor) & mask;
      if (k + 1 < picks) {
        // Should a neighbour's distance underflow to zero, the pick is still in its own group.
        pick = block.measure_from(pick) & mask;
        anchor = block.remove_lowest((int)((k + 1) * span / picks - k * span / picks)) & mask;
      }
      if (threadIdx.x == 0) picked[pick_bounds[b] + k] = block.members[pick];
    }
  }
}

// One step of a walk that is too large for one CUDA block, so the whole grid shares its points.
// The center is the point whose key is `*center`. If `removes`, all keys up to that one go first.
KERNEL measure_from(const coord* points, int width, const i64* members, int size,
                    const coord* scale, u64 mask, const u64* center, int removes, u64* keys) {
  const Block block{points, members, (const Lanes<coord>*)scale, keys, size, width, mask};
  const u64 bound = *center;
  FOR_EACH_ITEM(i, size) {
    const bool is_gone = keys[i] == REMOVED || (removes && keys[i] <= bound);
    keys[i] = is_gone ? REMOVED : block.key_of(i, block.point(bound & mask));
  }
}
