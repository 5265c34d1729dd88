/* PAPI programs that fork, exec, start threads and run out of memory; one per first argument. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static int set = PAPI_NULL;
static int faults;
static int cleans_up;

static void check(int status) {
  if (status == PAPI_OK) return;
  PAPI_perror("host");
  exit(100);
}

__attribute__((no_sanitize_address)) static void touch(long pages) {
  const long page = sysconf(_SC_PAGESIZE);
  char* memory = mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, pages * page, MADV_NOHUGEPAGE);
  for (long i = 0; i < pages; ++i) ((volatile char*)memory)[i * page] = 1;
}

static void on_team(long pages) {
#pragma omp parallel num_threads(4)
  touch(pages);
}

static void make_set(int inherit) {
  PAPI_library_init(PAPI_VER_CURRENT);
  check(PAPI_create_eventset(&set));
  check(PAPI_assign_eventset_component(set, 0));
  PAPI_option_t option = {.inherit = {set, inherit}};
  check(PAPI_set_opt(PAPI_INHERIT, &option));
  check(PAPI_event_name_to_code("page-faults", &faults));
  check(PAPI_add_event(set, faults));
}

/* Prints the faults of four threads, of which three started before the last event was added. */
static int late_event(void) {
  long long values[2];
  make_set(PAPI_INHERIT_ALL);
  on_team(1);
  check(PAPI_add_named_event(set, "minor-faults"));
  check(PAPI_start(set));
  on_team(1000);
  check(PAPI_stop(set, values));
  printf("%lld", values[0] < values[1] ? values[0] : values[1]);
  return 0;
}

/* A child prints through copies of standard output that have the numbers of its parent's events. */
static int closing_child(void) {
  int status = 1;
  make_set(PAPI_INHERIT_NONE);
  if (fork() != 0) return wait(&status) < 0 || status != 0;
  closefrom(3);
  while (dup(STDOUT_FILENO) < 12) continue;
  check(PAPI_start(set));
  for (int number = 3; number <= 12; ++number) dprintf(number, "x");
  _exit(0);
}

static void ignore(int handle, void* address, long long vector, void* context) {
  (void)handle, (void)address, (void)vector, (void)context;
}

static int overflow_then_exec(void) {
  int ends[2];
  char none = 0;
  make_set(PAPI_INHERIT_NONE);
  check(PAPI_overflow(set, faults, 1, 0, ignore));
  check(PAPI_start(set));
  if (pipe(ends) != 0) return 1;
  if (fork() == 0) _exit(close(ends[1]) + (int)read(ends[0], &none, 1)); /* it outlasts the next program */
  return execl("/bin/true", "true", (char*)NULL);
}

static int visit(const char* name) {
  const int status = PAPI_hl_region_begin(name);
  return status != PAPI_OK ? status : PAPI_hl_region_end(name);
}

static void clean_up(void) {
  if (cleans_up) check(visit("cleanup"));
}

static int regions(void) {
  cleans_up = atexit(clean_up) == 0;
  check(PAPI_hl_region_begin("busy"));
  for (int i = 0; i < 5000; ++i) check(visit("empty"));
  check(PAPI_hl_region_end("busy"));
  on_team(1);
  check(PAPI_hl_region_begin("outside"));
  on_team(1000);
  check(PAPI_hl_region_end("outside"));
  return 0;
}

/* One short visit among many has a child. */
static int rare_child(void) {
  for (int i = 0; i < 2000; ++i) {
    check(PAPI_hl_region_begin("rare"));
    if (i == 1000 && fork() == 0) _exit(0);
    wait(NULL);
    check(PAPI_hl_region_end("rare"));
    check(visit("beside"));
  }
  return 0;
}

/* The team's own regions have ended before it works. */
static int same_name(void) {
  check(visit("first"));
#pragma omp parallel num_threads(4)
  check(visit("solve"));
  check(PAPI_hl_region_begin("solve"));
  on_team(5000);
  check(PAPI_hl_region_end("solve"));
  return 0;
}

/* Prints how many visits were recorded before the memory was full. */
static int no_memory(void) {
  unsigned long pages = 0;
  int visits = 1;
  int status = PAPI_OK;
  check(visit("any"));
  FILE* sizes = fopen("/proc/self/statm", "r");
  if (sizes == NULL || fscanf(sizes, "%lu", &pages) != 1) return 1;
  const rlim_t most = pages * sysconf(_SC_PAGESIZE) + (2 << 20);
  setrlimit(RLIMIT_AS, &(struct rlimit){most, most});
  while ((status = visit("any")) == PAPI_OK) ++visits;
  dprintf(STDOUT_FILENO, "%d", visits);
  return status != PAPI_ENOMEM;
}

int main(int argc, char** argv) {
  const char* job = argc > 1 ? argv[1] : "";
  if (strcmp(job, "late-event") == 0) return late_event();
  if (strcmp(job, "closing-child") == 0) return closing_child();
  if (strcmp(job, "overflow-then-exec") == 0) return overflow_then_exec();
  if (strcmp(job, "regions") == 0) return regions();
  if (strcmp(job, "rare-child") == 0) return rare_child();
  if (strcmp(job, "same-name") == 0) return same_name();
  return strcmp(job, "no-memory") == 0 ? no_memory() : 2;
}
