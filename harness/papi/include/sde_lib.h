/* PAPI's C interface for software-defined events, served by catkit. A library registers EVENT under its name
 * LIBRARY, and tools read it as sde:::LIBRARY::EVENT. docs/papi.md says where the two differ.
 *
 * A function returns SDE_OK or a negative code. One that is given a null handle does nothing. */
#ifndef CATKIT_SDE_LIB_H
#define CATKIT_SDE_LIB_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define PAPI_SDE_VERSION_NUMBER(major, minor) (((major) << 16) | (minor))
#define PAPI_SDE_VERSION PAPI_SDE_VERSION_NUMBER(1, 0)

#define SDE_OK 0
#define SDE_EINVAL (-1)
#define SDE_ENOMEM (-2)
#define SDE_ECMP (-4)
#define SDE_ENOEVNT (-7)
#define SDE_EMISC (-14)

/* A mode joins one of each pair. PAPI_write sets a variable that is RW. Tools see how much a DELTA has grown,
 * and the level of an INSTANT. */
#define PAPI_SDE_RO 0x00
#define PAPI_SDE_RW 0x01
#define PAPI_SDE_DELTA 0x00
#define PAPI_SDE_INSTANT 0x10

/* Types */
#define PAPI_SDE_long_long 0x0
#define PAPI_SDE_int 0x1
#define PAPI_SDE_double 0x2
#define PAPI_SDE_float 0x3

/* What a group makes of its members */
#define PAPI_SDE_SUM 0x0
#define PAPI_SDE_MAX 0x1
#define PAPI_SDE_MIN 0x2

/* For the long long that PAPI_read gives. Both floating types arrive as a double. */
#define GET_DOUBLE_SDE(value) (*(double*)&(value))
#define GET_FLOAT_SDE(value) (*(float*)&(value))
#define GET_SDE_RECORDER_ADDRESS(value, type) ((type*)(value))

typedef void* papi_handle_t;
/* Returns the bits of a value of the registered type. */
typedef long long (*papi_sde_fptr_t)(void* argument);
typedef int (*papi_sde_cmpr_fptr_t)(void*);

/* Libraries. The same name gives the same handle. A shutdown unregisters every event. */
papi_handle_t papi_sde_init(const char* library);
int papi_sde_shutdown(papi_handle_t library);

/* Events that the library keeps. Their memory must last until they are unregistered. */
int papi_sde_register_counter(papi_handle_t library, const char* event, int mode, int type, void* variable);
int papi_sde_register_counter_cb(papi_handle_t library, const char* event, int mode, int type,
                                 papi_sde_fptr_t callback, void* argument);

/* Counters that catkit keeps, for any thread to add to. */
int papi_sde_create_counter(papi_handle_t library, const char* event, int mode, void** counter);
int papi_sde_inc_counter(void* counter, long long amount);
int papi_sde_reset_counter(void* counter);

/* A recorder keeps every sample until it is reset. It brings EVENT:CNT and, if it can compare samples,
 * EVENT:MIN, :Q1, :MED, :Q3 and :MAX. For these five and EVENT itself, PAPI_read gives the address of a copy
 * to free(). */
int papi_sde_create_recorder(papi_handle_t library, const char* event, size_t sample_size,
                             int (*compare)(const void*, const void*), void** recorder);
int papi_sde_record(void* recorder, size_t sample_size, const void* sample);
int papi_sde_reset_recorder(void* recorder);

/* A recorder that is given one of these knows its samples as numbers, and so has statistics in every tool. */
int papi_sde_compare_long_long(const void* a, const void* b);
int papi_sde_compare_int(const void* a, const void* b);
int papi_sde_compare_double(const void* a, const void* b);
int papi_sde_compare_float(const void* a, const void* b);

/* A counting set counts elements, which are the same if their type and first `key_size` bytes are. PAPI_read
 * gives the address of a list; free() each of its nodes, and each node's `ptr`. */
typedef struct cset_list_object_s {
  uint32_t count;
  uint32_t type_id;
  size_t type_size;
  void* ptr;
  struct cset_list_object_s* next;
} cset_list_object_t;

int papi_sde_create_counting_set(papi_handle_t library, const char* event, void** set);
int papi_sde_counting_set_insert(void* set, size_t size, size_t key_size, const void* element,
                                 uint32_t type_id);
int papi_sde_counting_set_remove(void* set, size_t key_size, const void* element, uint32_t type_id);

/* For any event. A group comes into being with its first member, and can be a member itself. */
int papi_sde_describe_counter(papi_handle_t library, const char* event, const char* description);
int papi_sde_add_counter_to_group(papi_handle_t library, const char* event, const char* group, uint32_t how);
int papi_sde_unregister_counter(papi_handle_t library, const char* event);
/* Null if the event is not registered. */
void* papi_sde_get_counter_handle(papi_handle_t library, const char* event);

/* Other names, for the functions and for the members below */
#define papi_sde_register_fp_counter papi_sde_register_counter_cb
#define papi_sde_destroy_counter papi_sde_unregister_counter
#define papi_sde_destroy_counting_set papi_sde_unregister_counter
#define register_fp_counter register_counter_cb
#define destroy_counter unregister_counter
#define destroy_counting_set unregister_counter

/* The functions by address, for a library that is not linked to them, in the order that PAPI has. */
/* clang-format off */
#define CATKIT_SDE_FUNCTIONS(EACH, table) \
  EACH(table, init) EACH(table, shutdown) \
  EACH(table, register_counter) EACH(table, register_counter_cb) \
  EACH(table, unregister_counter) EACH(table, describe_counter) \
  EACH(table, add_counter_to_group) EACH(table, create_counter) \
  EACH(table, inc_counter) EACH(table, create_recorder) \
  EACH(table, create_counting_set) EACH(table, counting_set_insert) \
  EACH(table, counting_set_remove) EACH(table, record) \
  EACH(table, reset_recorder) EACH(table, reset_counter) \
  EACH(table, get_counter_handle)
/* clang-format on */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CATKIT_SDE_MEMBER(table, name) __typeof__(papi_sde_##name)* name;
#define CATKIT_SDE_ASSIGN(table, name) (table).name = papi_sde_##name;
/* NOLINTEND(bugprone-macro-parentheses) */

typedef struct papi_sde_fptr_struct_s {
  CATKIT_SDE_FUNCTIONS(CATKIT_SDE_MEMBER, none)
} papi_sde_fptr_struct_t;

#define POPULATE_SDE_FPTR_STRUCT(table)            \
  do {                                             \
    CATKIT_SDE_FUNCTIONS(CATKIT_SDE_ASSIGN, table) \
  } while (0)

/* A library may define this, so that a tool can have it register its events just to list them. */
papi_handle_t papi_sde_hook_list_events(papi_sde_fptr_struct_t* functions);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
