// Routes rows through a flat forest. `real` is the type of the table.

// Writes each row's leaves, or counts its class in them, or adds its `classes` addends to them:
// of `leaves`, `labels` and `addends`, two are null. Whole numbers add up alike in any order.
//
// A task is a tile of rows, and a thread takes one row through one tree. Where the trees read
// much of each row, the tile is first copied to shared memory with coalesced loads (`pitch` > 0).
// Blocks add to different copies of the counts, so that a crowded leaf is no bottleneck.
KERNEL route_rows(const real* values, i64 row_step, i64 column_step, int columns, const i64* rows,
                  i64 n_rows, int tile_bits, int pitch, const int* feature, const real* threshold,
                  const int* left, const int* roots, int trees, int* leaves, const int* labels,
                  const i64* addends, int classes, u64* counts, i64 copy_size, int copies) {
  DYNAMIC_SHARED(real, staged);
  const int tile = 1 << tile_bits;
  FOR_EACH_TASK(task, (n_rows + tile - 1) >> tile_bits) {
    const i64 first = task << tile_bits;
    const int size = (int)min((i64)tile, n_rows - first);
    auto row_at = [&](int i) { return rows ? rows[first + i] : first + i; };

    if (pitch) {
      __syncthreads();  // the last tile has been routed
      if (column_step < row_step) {
        for (int i = threadIdx.x / 32; i < size; i += THREADS / 32) {
          const real* row = values + row_at(i) * row_step;
#pragma unroll 4
          for (int c = threadIdx.x % 32; c < columns; c += 32)
            staged[i * pitch + c] = row[c * column_step];
        }
      } else {
#pragma unroll 4
        for (int cell = threadIdx.x; cell < columns << tile_bits; cell += THREADS) {
          const int i = cell & (tile - 1), c = cell >> tile_bits;
          if (i < size) staged[i * pitch + c] = values[row_at(i) * row_step + c * column_step];
        }
      }
      __syncthreads();
    }

    for (int pair = threadIdx.x; pair < trees << tile_bits; pair += THREADS) {
      const int i = pair & (tile - 1), tree = pair >> tile_bits;
      if (i >= size) continue;
      const i64 row = row_at(i);
      int node = roots[tree];
      for (int child = left[node]; child != node; child = left[node]) {
        const int c = feature[node];
        const real value = pitch ? staged[i * pitch + c] : values[row * row_step + c * column_step];
        node = child + (value > threshold[node]);
      }
      if (leaves) {
        leaves[(first + i) * trees + tree] = node;
        continue;
      }
      u64* of_node = counts + blockIdx.x % copies * copy_size + (i64)node * classes;
      if (labels)
        atomicAdd(of_node + labels[row], 1ull);
      else
        for (int c = 0; c < classes; ++c) atomicAdd(of_node + c, (u64)addends[row * classes + c]);
    }
  }
}

// A thread adds one class's votes for one row, in the trees' order.
KERNEL sum_leaves(const int* leaves, i64 n_rows, int trees, const float* votes, int classes,
                  float* sums) {
  FOR_EACH_ITEM(item, n_rows * classes) {
    const int* own = leaves + item / classes * trees;
    const float* of_class = votes + item % classes;
    float sum = 0;
#pragma unroll 4
    for (int tree = 0; tree < trees; ++tree) sum += of_class[(i64)own[tree] * classes];
    sums[item] = sum;
  }
}
