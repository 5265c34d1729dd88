/* A PAPI program whose counts are known: each touch of a new page is one page fault.
 *
 *   pages EVENT    prints the event's count over 100 pages, or the failure
 *   pages          visits regions: 20 pages in "outer", then twice 50 in a region inside it
 *   pages EVENT -  counts 100 pages in a region and a counter array, which an exit handler ends
 */
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile char* memory;
static long page;

__attribute__((no_sanitize_address)) static void touch(int pages) {
  for (; pages > 0; --pages, memory += page) *memory = 1;
}

static void check(int status) {
  if (status == PAPI_OK) return;
  PAPI_perror("pages");
  exit(-status);
}

static void count(const char* event) {
  int set = PAPI_NULL;
  long long value = 0;
  const int version = PAPI_library_init(PAPI_VER_CURRENT);
  check(version > 0 ? PAPI_OK : version);
  check(PAPI_create_eventset(&set));
  check(PAPI_add_named_event(set, event));
  for (int pages = 0; pages <= 100; pages += 100) { /* the first round maps the code */
    check(PAPI_start(set));
    touch(pages);
    check(PAPI_stop(set, &value));
  }
  printf("%lld", value);
}

static void visit_regions(void) {
  check(PAPI_hl_region_begin("outer"));
  touch(20);
  check(PAPI_hl_read("outer"));
  for (int visit = 0; visit < 2; ++visit) {
    check(PAPI_hl_region_begin("in\"ner"));
    touch(50);
    check(PAPI_hl_region_end("in\"ner"));
  }
  check(PAPI_hl_region_end("outer"));
  check(PAPI_hl_region_begin("unended"));
  if (PAPI_hl_region_end("outer") != PAPI_EINVAL) exit(100);
  check(PAPI_hl_stop());
  if (PAPI_hl_region_end("unended") != PAPI_EMISC) exit(100);
}

static void finish_at_exit(void) {
  long long value = 0;
  if (PAPI_stop_counters(&value, 1) != PAPI_OK || PAPI_hl_region_end("main") != PAPI_OK) _exit(101);
  PAPI_shutdown();
  printf("%lld", value);
}

static void count_until_exit(const char* event) {
  int code = 0;
  check(PAPI_hl_region_begin("main"));
  if (PAPI_thread_id() != (unsigned long)getpid()) exit(102);
  check(PAPI_event_name_to_code(event, &code));
  atexit(finish_at_exit);
  check(PAPI_start_counters(&code, 1));
  touch(100);
}

int main(int argc, char** argv) {
  page = sysconf(_SC_PAGESIZE);
  memory = mmap(NULL, 200 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise((void*)memory, 200 * page, MADV_NOHUGEPAGE);
  if (argc > 2) {
    count_until_exit(argv[1]);
  } else if (argc > 1) {
    count(argv[1]);
  } else {
    visit_regions();
  }
  return 0;
}
