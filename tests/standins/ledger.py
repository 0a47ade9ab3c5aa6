"""What the stand-in GPU has been asked to do, and what it holds."""

import weakref
from dataclasses import dataclass, field


@dataclass
class Ledger:
    """`operations` counts every call on the device, views and uploads too.

    `downloads` holds the bytes of each copy to the host. `held` is the bytes of all live arrays.
    """

    operations: int = 0
    downloads: list = field(default_factory=list)
    uploads: int = 0
    unpooled_allocations: int = 0
    largest_pinned: int = 0
    held: int = 0
    peak: int = 0
    _live: set = field(default_factory=set)

    def reset(self):
        self.operations = self.uploads = self.unpooled_allocations = self.largest_pinned = 0
        self.downloads, self.peak = [], self.held

    def allocate(self, array, is_pooled=True):
        """Charge for the memory behind an array until it is collected. A view costs nothing."""
        while hasattr(array.base, "nbytes") and hasattr(array.base, "base"):
            array = array.base
        if id(array) not in self._live:
            self._live.add(id(array))
            self.held += array.nbytes
            self.peak = max(self.peak, self.held)
            self.unpooled_allocations += not is_pooled
            weakref.finalize(array, self._free, id(array), array.nbytes)

    def _free(self, key, size):
        self._live.discard(key)
        self.held -= size


ledger = Ledger()
