// Counts per type of OpenMP task. Each of 40 tiles takes 100 page faults in two stages, which may run on
// different threads, and waits for 5 halos that take 50 each.
#include <catkit/engine.hpp>
#include <deque>

#include "pages.hpp"

int main() {
  catkit::set_region_events({"page-faults", "task-clock"});
  const catkit::TaskType tile_type("tile");
  const catkit::TaskType halo_type("halo");
  std::deque<catkit::Task> tiles;
  for (int i = 0; i < 40; ++i) tiles.emplace_back(tile_type);

#pragma omp parallel
#pragma omp single
  for (auto& each : tiles) {
    catkit::Task* tile = &each;
#pragma omp task depend(out : tile[0])
    {
      const catkit::RunningTask running(*tile);
      touch_pages(60);
      for (int side = 0; side < 5; ++side) {
#pragma omp task
        {
          const catkit::RunningTask halo(halo_type);
          touch_pages(50);
        }
      }
      // This thread may run halos while it waits. The tile is not charged for them.
#pragma omp taskwait
    }
#pragma omp task depend(in : tile[0])
    {
      const catkit::RunningTask running(*tile);
      touch_pages(40);
    }
  }
}
