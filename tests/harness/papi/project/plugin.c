/* A library that registers a software-defined event as it is loaded, and never unregisters it by itself. */
#include <sde_lib.h>

static int calls;

void plugin_work(void) { ++calls; }

papi_handle_t papi_sde_hook_list_events(papi_sde_fptr_struct_t* functions) {
  papi_handle_t library = functions->init("plugin");
  functions->register_counter(library, "calls", PAPI_SDE_RO | PAPI_SDE_DELTA, PAPI_SDE_int, &calls);
  return library;
}

__attribute__((constructor)) static void register_events(void) {
  papi_sde_fptr_struct_t functions;
  POPULATE_SDE_FPTR_STRUCT(functions);
  papi_sde_hook_list_events(&functions);
}
