/* PAPI 7's C interface, served by catkit. docs/papi.md says where the two differ.
 *
 * Unless a comment says otherwise, a function returns PAPI_OK or one of the negative PAPI_E codes. */
#ifndef CATKIT_PAPI_H
#define CATKIT_PAPI_H

#include <limits.h>
#include <signal.h>
#include <sys/types.h>

#include "papiStdEventDefs.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Versions */

#define PAPI_VERSION_NUMBER(major, minor, revision, increment) \
  (((major) << 24) | ((minor) << 16) | ((revision) << 8) | (increment))
#define PAPI_VERSION_MAJOR(version) (((version) >> 24) & 0xff)
#define PAPI_VERSION_MINOR(version) (((version) >> 16) & 0xff)
#define PAPI_VERSION_REVISION(version) (((version) >> 8) & 0xff)
#define PAPI_VERSION_INCREMENT(version) (0xff & (version))
#define PAPI_VERSION PAPI_VERSION_NUMBER(7, 0, 0, 0)
#define PAPI_VER_CURRENT (PAPI_VERSION & 0xffff0000)

/* Return codes; PAPI_strerror describes them. */

#define PAPI_OK 0
#define PAPI_EINVAL (-1)
#define PAPI_ENOMEM (-2)
#define PAPI_ESYS (-3)
#define PAPI_ECMP (-4)
#define PAPI_ECLOST (-5)
#define PAPI_EBUG (-6)
#define PAPI_ENOEVNT (-7)
#define PAPI_ECNFLCT (-8)
#define PAPI_ENOTRUN (-9)
#define PAPI_EISRUN (-10)
#define PAPI_ENOEVST (-11)
#define PAPI_ENOTPRESET (-12)
#define PAPI_ENOCNTR (-13)
#define PAPI_EMISC (-14)
#define PAPI_EPERM (-15)
#define PAPI_ENOINIT (-16)
#define PAPI_ENOCMP (-17)
#define PAPI_ENOSUPP (-18)
#define PAPI_ENOIMPL (-19)
#define PAPI_EBUF (-20)
#define PAPI_EINVAL_DOM (-21)
#define PAPI_EATTR (-22)
#define PAPI_ECOUNT (-23)
#define PAPI_ECOMBO (-24)
#define PAPI_ECMP_DISABLED (-25)
#define PAPI_EDELAY_INIT (-26)
#define PAPI_EMULPASS (-27)
#define PAPI_ESBSTR PAPI_ECMP
#define PAPI_NUM_ERRORS 28

/* Sizes */

#define PAPI_MIN_STR_LEN 64
#define PAPI_MAX_STR_LEN 128
#define PAPI_2MAX_STR_LEN 256
#define PAPI_HUGE_STR_LEN 1024
#define PAPI_PMU_MAX 80
#define PAPI_MAX_INFO_TERMS 12

/* Names that older programs use */

#define long_long long long
#define u_long_long unsigned long long
#define PAPI_descr_error(code) PAPI_strerror(code)
#define PAPI_COMPONENT_INDEX(event) PAPI_get_event_component(event)
typedef void* vptr_t;

/* The library */

#define PAPI_NOT_INITED 0
#define PAPI_LOW_LEVEL_INITED 1
#define PAPI_HIGH_LEVEL_INITED 2
#define PAPI_THREAD_LEVEL_INITED 4

#define PAPI_QUIET 0
#define PAPI_VERB_ECONT 1
#define PAPI_VERB_ESTOP 2

/* Takes PAPI_VER_CURRENT, and returns it if all is well. */
int PAPI_library_init(int version);
/* Returns the _INITED bits. */
int PAPI_is_initialized(void);
void PAPI_shutdown(void);
/* Above PAPI_QUIET, the cause of each failure goes to standard error. */
int PAPI_set_debug(int level);
/* NULL for a number that is no return code. */
char* PAPI_strerror(int code);
/* Prints this thread's last failure and its cause. */
void PAPI_perror(const char* prefix);

/* Events */

#define IS_NATIVE(event) ((PAPI_UE_MASK & (event)) == PAPI_NATIVE_MASK)
#define IS_PRESET(event) ((PAPI_UE_MASK & (event)) == PAPI_PRESET_MASK)
#define IS_USER_DEFINED(event) ((PAPI_UE_MASK & (event)) == PAPI_UE_MASK)
#define PAPI_DERIVED 0x1

/* What PAPI_enum_event steps to. */
enum {
  PAPI_ENUM_EVENTS,
  PAPI_ENUM_FIRST,
  PAPI_PRESET_ENUM_AVAIL,
  PAPI_PRESET_ENUM_MSC,
  PAPI_PRESET_ENUM_INS,
  PAPI_PRESET_ENUM_IDL,
  PAPI_PRESET_ENUM_BR,
  PAPI_PRESET_ENUM_CND,
  PAPI_PRESET_ENUM_MEM,
  PAPI_PRESET_ENUM_CACH,
  PAPI_PRESET_ENUM_L1,
  PAPI_PRESET_ENUM_L2,
  PAPI_PRESET_ENUM_L3,
  PAPI_PRESET_ENUM_TLB,
  PAPI_PRESET_ENUM_FP,
  PAPI_NTV_ENUM_UMASKS,
  PAPI_NTV_ENUM_UMASK_COMBOS,
  PAPI_NTV_ENUM_IARR,
  PAPI_NTV_ENUM_DARR,
  PAPI_NTV_ENUM_OPCM,
  PAPI_NTV_ENUM_IEAR,
  PAPI_NTV_ENUM_DEAR,
  PAPI_NTV_ENUM_GROUPS
};
#define PAPI_ENUM_ALL PAPI_ENUM_EVENTS

/* The bits of a preset's event_type. */
#define PAPI_PRESET_BIT_MSC (1 << PAPI_PRESET_ENUM_MSC)
#define PAPI_PRESET_BIT_INS (1 << PAPI_PRESET_ENUM_INS)
#define PAPI_PRESET_BIT_IDL (1 << PAPI_PRESET_ENUM_IDL)
#define PAPI_PRESET_BIT_BR (1 << PAPI_PRESET_ENUM_BR)
#define PAPI_PRESET_BIT_CND (1 << PAPI_PRESET_ENUM_CND)
#define PAPI_PRESET_BIT_MEM (1 << PAPI_PRESET_ENUM_MEM)
#define PAPI_PRESET_BIT_CACH (1 << PAPI_PRESET_ENUM_CACH)
#define PAPI_PRESET_BIT_L1 (1 << PAPI_PRESET_ENUM_L1)
#define PAPI_PRESET_BIT_L2 (1 << PAPI_PRESET_ENUM_L2)
#define PAPI_PRESET_BIT_L3 (1 << PAPI_PRESET_ENUM_L3)
#define PAPI_PRESET_BIT_TLB (1 << PAPI_PRESET_ENUM_TLB)
#define PAPI_PRESET_BIT_FP (1 << PAPI_PRESET_ENUM_FP)
#define PAPI_NTV_GROUP_AND_MASK 0x00FF0000
#define PAPI_NTV_GROUP_SHIFT 16

enum { PAPI_LOCATION_CORE, PAPI_LOCATION_CPU, PAPI_LOCATION_PACKAGE, PAPI_LOCATION_UNCORE };
enum { PAPI_DATATYPE_INT64, PAPI_DATATYPE_UINT64, PAPI_DATATYPE_FP64, PAPI_DATATYPE_BIT64 };
enum { PAPI_VALUETYPE_RUNNING_SUM, PAPI_VALUETYPE_ABSOLUTE };
enum {
  PAPI_TIMESCOPE_SINCE_START,
  PAPI_TIMESCOPE_SINCE_LAST,
  PAPI_TIMESCOPE_UNTIL_NEXT,
  PAPI_TIMESCOPE_POINT
};
enum { PAPI_UPDATETYPE_ARBITRARY, PAPI_UPDATETYPE_PUSH, PAPI_UPDATETYPE_PULL, PAPI_UPDATETYPE_FIXEDFREQ };

typedef struct event_info {
  unsigned event_code;
  char symbol[PAPI_HUGE_STR_LEN];
  char short_descr[PAPI_MIN_STR_LEN];
  char long_descr[PAPI_HUGE_STR_LEN];
  int component_index;
  char units[PAPI_MIN_STR_LEN];
  int location, data_type, value_type, timescope, update_type, update_freq;
  unsigned count; /* a preset's terms; 0 if it cannot be counted here */
  unsigned event_type;
  char derived[PAPI_MIN_STR_LEN];
  char postfix[PAPI_2MAX_STR_LEN];
  unsigned code[PAPI_MAX_INFO_TERMS];
  char name[PAPI_MAX_INFO_TERMS][PAPI_2MAX_STR_LEN];
  char note[PAPI_HUGE_STR_LEN]; /* a preset's evidence and caveats */
} PAPI_event_info_t;

int PAPI_event_name_to_code(const char* name, int* event);
/* `name` has room for PAPI_MAX_STR_LEN characters. */
int PAPI_event_code_to_name(int event, char* name);
int PAPI_query_event(int event);
int PAPI_query_named_event(const char* name);
int PAPI_get_event_info(int event, PAPI_event_info_t* info);
/* These replace *event with the first or next of its kind, and return PAPI_ENOEVNT after the last. */
int PAPI_enum_event(int* event, int modifier);
int PAPI_enum_cmp_event(int* event, int modifier, int component);

/* Components; 0 is the CPU's. */

typedef struct _papi_component_option {
  char name[PAPI_MAX_STR_LEN];
  char short_name[PAPI_MIN_STR_LEN];
  char description[PAPI_MAX_STR_LEN];
  char version[PAPI_MIN_STR_LEN];
  char support_version[PAPI_MIN_STR_LEN];
  char kernel_version[PAPI_MIN_STR_LEN];
  char disabled_reason[PAPI_HUGE_STR_LEN];
  int disabled; /* 0, or a return code */
  int initialized, CmpIdx;
  int num_cntrs, num_mpx_cntrs, num_preset_events, num_native_events;
  int default_domain, available_domains, default_granularity, available_granularities;
  int hardware_intr_sig, component_type;
  char* pmu_names[PAPI_PMU_MAX];
  int reserved[8];
  unsigned hardware_intr : 1, precise_intr : 1, posix1b_timers : 1, kernel_profile : 1, kernel_multiplex : 1;
  unsigned fast_counter_read : 1, fast_real_timer : 1, fast_virtual_timer : 1;
  unsigned attach : 1, attach_must_ptrace : 1, cntr_umasks : 1, cpu : 1, inherit : 1, reserved_bits : 19;
} PAPI_component_info_t;

const PAPI_component_info_t* PAPI_get_component_info(int component);
/* These return a number or an index. */
int PAPI_num_components(void);
int PAPI_num_cmp_hwctrs(int component);
int PAPI_num_hwctrs(void);
int PAPI_get_component_index(const char* name);
int PAPI_get_event_component(int event);
int PAPI_get_eventset_component(int set);
/* Only before PAPI_library_init. */
int PAPI_disable_component(int component);
int PAPI_disable_component_by_name(const char* name);

/* Event sets. A count that was not taken reads -1, and the call returns PAPI_ECLOST. */

#define PAPI_NULL (-1)

#define PAPI_STOPPED 0x01
#define PAPI_RUNNING 0x02
#define PAPI_PAUSED 0x04
#define PAPI_NOT_INIT 0x08
#define PAPI_OVERFLOWING 0x10
#define PAPI_PROFILING 0x20
#define PAPI_MULTIPLEXING 0x40
#define PAPI_ATTACHED 0x80
#define PAPI_CPU_ATTACHED 0x100

/* *set must be PAPI_NULL. */
int PAPI_create_eventset(int* set);
int PAPI_assign_eventset_component(int set, int component);
/* Removes the events and the options. Only an empty set can be destroyed. */
int PAPI_cleanup_eventset(int set);
int PAPI_destroy_eventset(int* set);
int PAPI_add_event(int set, int event);
int PAPI_add_named_event(int set, const char* name);
int PAPI_remove_event(int set, int event);
int PAPI_remove_named_event(int set, const char* name);
/* If any but the first event fails, these return how many came before it. */
int PAPI_add_events(int set, int* events, int number);
int PAPI_remove_events(int set, int* events, int number);
int PAPI_num_events(int set);
/* *number is the room in `events`, and then how many were put there. With no room, it is the set's size. */
int PAPI_list_events(int set, int* events, int* number);
int PAPI_state(int set, int* state);

int PAPI_start(int set);
/* `values` may be NULL. */
int PAPI_stop(int set, long long* values);
int PAPI_read(int set, long long* values);
int PAPI_read_ts(int set, long long* values, long long* real_cycles);
/* Adds the counts to `values`, and goes on from zero. */
int PAPI_accum(int set, long long* values);
int PAPI_reset(int set);
int PAPI_write(int set, long long* values);

/* Overflows and profiles. A threshold of 0 ends them. */

#define PAPI_OVERFLOW_FORCE_SW 0x40
#define PAPI_OVERFLOW_HARDWARE 0x80

#define PAPI_PROFIL_POSIX 0x0
#define PAPI_PROFIL_RANDOM 0x1
#define PAPI_PROFIL_WEIGHTED 0x2
#define PAPI_PROFIL_COMPRESS 0x4
#define PAPI_PROFIL_BUCKET_16 0x8
#define PAPI_PROFIL_BUCKET_32 0x10
#define PAPI_PROFIL_BUCKET_64 0x20
#define PAPI_PROFIL_FORCE_SW 0x40
#define PAPI_PROFIL_DATA_EAR 0x80
#define PAPI_PROFIL_INST_EAR 0x100
#define PAPI_PROFIL_BUCKETS (PAPI_PROFIL_BUCKET_16 | PAPI_PROFIL_BUCKET_32 | PAPI_PROFIL_BUCKET_64)

/* Runs in a signal handler. Bit n of the vector stands for the set's event n. */
typedef void (*PAPI_overflow_handler_t)(int set, void* address, long long vector, void* context);

/* An address goes to bucket (address - pr_off) * pr_scale / 131072. A range with pr_off 0 and pr_scale 2 has
 * one bucket, for the addresses that no other range takes. */
typedef struct _papi_sprofil {
  void* pr_base;
  unsigned pr_size; /* in bytes */
  vptr_t pr_off;
  unsigned pr_scale;
} PAPI_sprofil_t;

int PAPI_overflow(int set, int event, int threshold, int flags, PAPI_overflow_handler_t handler);
int PAPI_get_overflow_event_index(int set, long long vector, int* indices, int* number);
int PAPI_profil(void* buckets, unsigned bytes, vptr_t offset, unsigned scale, int set, int event,
                int threshold, int flags);
int PAPI_sprofil(PAPI_sprofil_t* ranges, int number, int set, int event, int threshold, int flags);

/* Threads */

#define PAPI_USR1_TLS 0
#define PAPI_USR2_TLS 1
#define PAPI_TLS_HIGH_LEVEL 2
#define PAPI_NUM_TLS 3
#define PAPI_TLS_USR1 PAPI_USR1_TLS
#define PAPI_TLS_USR2 PAPI_USR2_TLS
#define PAPI_TLS_NUM PAPI_NUM_TLS
#define PAPI_TLS_ALL_THREADS 0x10

#define PAPI_USR1_LOCK 0
#define PAPI_USR2_LOCK 1
#define PAPI_NUM_LOCK 2
#define PAPI_LOCK_USR1 PAPI_USR1_LOCK
#define PAPI_LOCK_USR2 PAPI_USR2_LOCK
#define PAPI_LOCK_NUM PAPI_NUM_LOCK

typedef unsigned long PAPI_thread_id_t;

/* What PAPI_get_thr_specific fills when its tag has PAPI_TLS_ALL_THREADS. */
typedef struct _papi_all_thr_spec {
  int num;
  PAPI_thread_id_t* id;
  void** data;
} PAPI_all_thr_spec_t;

int PAPI_thread_init(unsigned long (*thread_id)(void));
unsigned long PAPI_thread_id(void);
int PAPI_register_thread(void);
/* Destroys the event sets that this thread created. */
int PAPI_unregister_thread(void);
int PAPI_list_threads(unsigned long* ids, int* number);
int PAPI_set_thr_specific(int tag, void* value);
int PAPI_get_thr_specific(int tag, void** value);
int PAPI_lock(int lock);
int PAPI_unlock(int lock);

/* Timers. Virtual time is this thread's, in user and kernel mode. */

long long PAPI_get_real_cyc(void);
long long PAPI_get_real_nsec(void);
long long PAPI_get_real_usec(void);
long long PAPI_get_virt_cyc(void);
long long PAPI_get_virt_nsec(void);
long long PAPI_get_virt_usec(void);

/* The machine */

#define PAPI_VENDOR_UNKNOWN 0
#define PAPI_VENDOR_INTEL 1
#define PAPI_VENDOR_AMD 2
#define PAPI_VENDOR_IBM 3
#define PAPI_VENDOR_CRAY 4
#define PAPI_VENDOR_SUN 5
#define PAPI_VENDOR_FREESCALE 6
#define PAPI_VENDOR_ARM 7
#define PAPI_VENDOR_MIPS 8
/* On Arm the vendor is MIDR's implementer. */
#define PAPI_VENDOR_ARM_ARM 0x41
#define PAPI_VENDOR_ARM_BROADCOM 0x42
#define PAPI_VENDOR_ARM_CAVIUM 0x43
#define PAPI_VENDOR_ARM_FUJITSU 0x46
#define PAPI_VENDOR_ARM_HISILICON 0x48
#define PAPI_VENDOR_ARM_APM 0x50
#define PAPI_VENDOR_ARM_QUALCOMM 0x51

/* The fields of a cache's type, and the macros that pick each out. */
#define PAPI_MH_CACHE_TYPE(type) (0xf & (type))
#define PAPI_MH_TYPE_EMPTY 0x0
#define PAPI_MH_TYPE_INST 0x1
#define PAPI_MH_TYPE_DATA 0x2
#define PAPI_MH_TYPE_UNIFIED (PAPI_MH_TYPE_INST | PAPI_MH_TYPE_DATA)
#define PAPI_MH_TYPE_VECTOR 0x4
#define PAPI_MH_TYPE_TRACE 0x8
#define PAPI_MH_CACHE_WRITE_POLICY(type) (0xf0 & (type))
#define PAPI_MH_TYPE_WT 0x00
#define PAPI_MH_TYPE_WB 0x10
#define PAPI_MH_CACHE_REPLACEMENT_POLICY(type) (0xf00 & (type))
#define PAPI_MH_TYPE_UNKNOWN 0x000
#define PAPI_MH_TYPE_LRU 0x100
#define PAPI_MH_TYPE_PSEUDO_LRU 0x200
#define PAPI_MH_TYPE_FIFO 0x400
#define PAPI_MH_TYPE_TLB 0x1000
#define PAPI_MH_TYPE_PREF 0x2000
#define PAPI_MH_CACHE_ALLOCATION_POLICY(type) (0xf0000 & (type))
#define PAPI_MH_TYPE_RD_ALLOC 0x10000
#define PAPI_MH_TYPE_WR_ALLOC 0x20000
#define PAPI_MH_TYPE_RW_ALLOC 0x40000
#define PAPI_MH_MAX_LEVELS 6
#define PAPI_MAX_MEM_HIERARCHY_LEVELS 4

typedef struct _papi_mh_tlb_info {
  int type, num_entries, page_size, associativity;
} PAPI_mh_tlb_info_t;

typedef struct _papi_mh_cache_info {
  int type, size, line_size, num_lines, associativity;
} PAPI_mh_cache_info_t;

typedef struct _papi_mh_level_info {
  PAPI_mh_tlb_info_t tlb[PAPI_MH_MAX_LEVELS];
  PAPI_mh_cache_info_t cache[PAPI_MH_MAX_LEVELS];
} PAPI_mh_level_t;

typedef struct _papi_mh_info {
  int levels;
  PAPI_mh_level_t level[PAPI_MAX_MEM_HIERARCHY_LEVELS];
} PAPI_mh_info_t;

typedef struct _papi_hw_info {
  int ncpu;    /* per NUMA node */
  int threads; /* per core */
  int cores;   /* per socket */
  int sockets, nnodes, totalcpus;
  int vendor;
  char vendor_string[PAPI_MAX_STR_LEN];
  int model;
  char model_string[PAPI_MAX_STR_LEN];
  float revision;
  int cpuid_family, cpuid_model, cpuid_stepping;
  int cpu_max_mhz, cpu_min_mhz;
  PAPI_mh_info_t mem_hierarchy;
  int virtualized;
  char virtual_vendor_string[PAPI_MAX_STR_LEN];
  char virtual_vendor_version[PAPI_MAX_STR_LEN];
  float mhz; /* this and the next repeat cpu_max_mhz */
  int clock_mhz;
  int reserved[8];
} PAPI_hw_info_t;

const PAPI_hw_info_t* PAPI_get_hardware_info(void);

/* Devices. An attribute's name gives its value's type; CHAR stands for const char*. */

typedef enum {
  PAPI_DEV_TYPE_ID__CPU,
  PAPI_DEV_TYPE_ID__CUDA,
  PAPI_DEV_TYPE_ID__ROCM,
  PAPI_DEV_TYPE_ID__MAX_NUM
} PAPI_dev_type_id_e;

enum {
  PAPI_DEV_TYPE_ENUM__FIRST = 0,
  PAPI_DEV_TYPE_ENUM__CPU = 1,
  PAPI_DEV_TYPE_ENUM__CUDA = 2,
  PAPI_DEV_TYPE_ENUM__ROCM = 4,
  PAPI_DEV_TYPE_ENUM__ALL = 7
};

typedef enum {
  PAPI_DEV_TYPE_ATTR__INT_PAPI_ID,
  PAPI_DEV_TYPE_ATTR__INT_VENDOR_ID,
  PAPI_DEV_TYPE_ATTR__CHAR_NAME,
  PAPI_DEV_TYPE_ATTR__INT_COUNT,
  PAPI_DEV_TYPE_ATTR__CHAR_STATUS
} PAPI_dev_type_attr_e;

typedef enum {
  PAPI_DEV_ATTR__CPU_CHAR_NAME,
  PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE,
  PAPI_DEV_ATTR__CPU_UINT_L1D_CACHE_SIZE,
  PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_SIZE,
  PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_SIZE,
  PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_LINE_SIZE,
  PAPI_DEV_ATTR__CPU_UINT_L1D_CACHE_LINE_SIZE,
  PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_LINE_SIZE,
  PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_LINE_SIZE,
  PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_LINE_COUNT,
  PAPI_DEV_ATTR__CPU_UINT_L1D_CACHE_LINE_COUNT,
  PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_LINE_COUNT,
  PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_LINE_COUNT,
  PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_ASSOC,
  PAPI_DEV_ATTR__CPU_UINT_L1D_CACHE_ASSOC,
  PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_ASSOC,
  PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_ASSOC,
  PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT,
  PAPI_DEV_ATTR__CPU_UINT_NUMA_COUNT,
  PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT,
  PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT,
  PAPI_DEV_ATTR__CPU_UINT_FAMILY,
  PAPI_DEV_ATTR__CPU_UINT_MODEL,
  PAPI_DEV_ATTR__CPU_UINT_STEPPING,
  PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE,
  PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY,
  PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA,
  PAPI_DEV_ATTR__CUDA_ULONG_UID,
  PAPI_DEV_ATTR__CUDA_CHAR_DEVICE_NAME,
  PAPI_DEV_ATTR__CUDA_UINT_WARP_SIZE,
  PAPI_DEV_ATTR__CUDA_UINT_SHM_PER_BLK,
  PAPI_DEV_ATTR__CUDA_UINT_SHM_PER_SM,
  PAPI_DEV_ATTR__CUDA_UINT_BLK_DIM_X,
  PAPI_DEV_ATTR__CUDA_UINT_BLK_DIM_Y,
  PAPI_DEV_ATTR__CUDA_UINT_BLK_DIM_Z,
  PAPI_DEV_ATTR__CUDA_UINT_GRD_DIM_X,
  PAPI_DEV_ATTR__CUDA_UINT_GRD_DIM_Y,
  PAPI_DEV_ATTR__CUDA_UINT_GRD_DIM_Z,
  PAPI_DEV_ATTR__CUDA_UINT_THR_PER_BLK,
  PAPI_DEV_ATTR__CUDA_UINT_SM_COUNT,
  PAPI_DEV_ATTR__CUDA_UINT_MULTI_KERNEL,
  PAPI_DEV_ATTR__CUDA_UINT_MAP_HOST_MEM,
  PAPI_DEV_ATTR__CUDA_UINT_MEMCPY_OVERLAP,
  PAPI_DEV_ATTR__CUDA_UINT_UNIFIED_ADDR,
  PAPI_DEV_ATTR__CUDA_UINT_MANAGED_MEM,
  PAPI_DEV_ATTR__CUDA_UINT_COMP_CAP_MAJOR,
  PAPI_DEV_ATTR__CUDA_UINT_COMP_CAP_MINOR,
  PAPI_DEV_ATTR__CUDA_UINT_BLK_PER_SM,
  PAPI_DEV_ATTR__ROCM_ULONG_UID,
  PAPI_DEV_ATTR__ROCM_CHAR_DEVICE_NAME,
  PAPI_DEV_ATTR__ROCM_UINT_WAVEFRONT_SIZE,
  PAPI_DEV_ATTR__ROCM_UINT_WORKGROUP_SIZE,
  PAPI_DEV_ATTR__ROCM_UINT_WAVE_PER_CU,
  PAPI_DEV_ATTR__ROCM_UINT_SHM_PER_WG,
  PAPI_DEV_ATTR__ROCM_UINT_WG_DIM_X,
  PAPI_DEV_ATTR__ROCM_UINT_WG_DIM_Y,
  PAPI_DEV_ATTR__ROCM_UINT_WG_DIM_Z,
  PAPI_DEV_ATTR__ROCM_UINT_GRD_DIM_X,
  PAPI_DEV_ATTR__ROCM_UINT_GRD_DIM_Y,
  PAPI_DEV_ATTR__ROCM_UINT_GRD_DIM_Z,
  PAPI_DEV_ATTR__ROCM_UINT_CU_COUNT,
  PAPI_DEV_ATTR__ROCM_UINT_SIMD_PER_CU,
  PAPI_DEV_ATTR__ROCM_UINT_COMP_CAP_MAJOR,
  PAPI_DEV_ATTR__ROCM_UINT_COMP_CAP_MINOR
} PAPI_dev_attr_e;

/* Gives the next of the types in `modifier`, and after the last one PAPI_EINVAL. */
int PAPI_enum_dev_type(int modifier, void** handle);
int PAPI_get_dev_type_attr(void* handle, PAPI_dev_type_attr_e attribute, void* value);
int PAPI_get_dev_attr(void* handle, int id, PAPI_dev_attr_e attribute, void* value);

/* The process */

typedef struct _papi_address_map {
  char name[PAPI_HUGE_STR_LEN];
  vptr_t text_start, text_end, data_start, data_end, bss_start, bss_end;
} PAPI_address_map_t;

typedef struct _papi_program_info {
  char fullname[PAPI_HUGE_STR_LEN];
  PAPI_address_map_t address_info;
} PAPI_exe_info_t;

typedef struct _papi_shared_lib_info {
  PAPI_address_map_t* map;
  int count;
} PAPI_shlib_info_t;

/* In KiB, except for the page size. */
typedef struct _dmem_t {
  long long peak, size, resident, high_water_mark, shared, text, library, heap, locked, stack, pagesize, pte;
} PAPI_dmem_info_t;

const PAPI_exe_info_t* PAPI_get_executable_info(void);
/* The list holds until the next call. */
const PAPI_shlib_info_t* PAPI_get_shared_lib_info(void);
int PAPI_get_dmem_info(PAPI_dmem_info_t* memory);

/* Options */

#define PAPI_DOM_USER 0x1
#define PAPI_DOM_KERNEL 0x2
#define PAPI_DOM_OTHER 0x4
#define PAPI_DOM_SUPERVISOR 0x8
#define PAPI_DOM_ALL (PAPI_DOM_USER | PAPI_DOM_KERNEL | PAPI_DOM_OTHER | PAPI_DOM_SUPERVISOR)
#define PAPI_DOM_MIN PAPI_DOM_USER
#define PAPI_DOM_MAX PAPI_DOM_ALL
#define PAPI_DOM_HWSPEC 0x80000000

#define PAPI_GRN_THR 0x1
#define PAPI_GRN_PROC 0x2
#define PAPI_GRN_PROCG 0x4
#define PAPI_GRN_SYS 0x8      /* whatever runs on the current CPU */
#define PAPI_GRN_SYS_CPU 0x10 /* every CPU */
#define PAPI_GRN_MIN PAPI_GRN_THR
#define PAPI_GRN_MAX PAPI_GRN_SYS_CPU

#define PAPI_MULTIPLEX_DEFAULT 0
#define PAPI_MULTIPLEX_FORCE_SW 1
#define PAPI_INHERIT_NONE 0
#define PAPI_INHERIT_ALL 1

/* For PAPI_get_opt and PAPI_set_opt. */
#define PAPI_DETACH 1
#define PAPI_DEBUG 2
#define PAPI_MULTIPLEX 3
#define PAPI_DEFDOM 4
#define PAPI_DOMAIN 5
#define PAPI_DEFGRN 6
#define PAPI_GRANUL 7
#define PAPI_DEF_MPX_NS 8
#define PAPI_MAX_MPX_CTRS 11
#define PAPI_PROFIL 12
#define PAPI_PRELOAD 13
#define PAPI_CLOCKRATE 14
#define PAPI_MAX_HWCTRS 15
#define PAPI_HWINFO 16
#define PAPI_EXEINFO 17
#define PAPI_MAX_CPUS 18
#define PAPI_ATTACH 19
#define PAPI_SHLIBINFO 20
#define PAPI_LIB_VERSION 21
#define PAPI_COMPONENTINFO 22
#define PAPI_DATA_ADDRESS 23
#define PAPI_INSTR_ADDRESS 24
#define PAPI_DEF_ITIMER 25
#define PAPI_DEF_ITIMER_NS 26
#define PAPI_CPU_ATTACH 27
#define PAPI_INHERIT 28
#define PAPI_USER_EVENTS_FILE 29

typedef int (*PAPI_debug_handler_t)(int code);
typedef char* PAPI_user_defined_events_file_t;

typedef struct _papi_preload_option {
  char lib_preload_env[PAPI_MAX_STR_LEN];
  char lib_preload_sep;
  char lib_dir_env[PAPI_MAX_STR_LEN];
  char lib_dir_sep;
} PAPI_preload_info_t;

typedef struct _papi_debug_option {
  int level;
  PAPI_debug_handler_t handler;
} PAPI_debug_option_t;

typedef struct _papi_inherit_option {
  int eventset, inherit;
} PAPI_inherit_option_t;

typedef struct _papi_granularity_option {
  int def_cidx, eventset, granularity;
} PAPI_granularity_option_t;

typedef struct _papi_domain_option {
  int def_cidx, eventset, domain;
} PAPI_domain_option_t;

typedef struct _papi_attach_option {
  int eventset;
  unsigned long tid;
} PAPI_attach_option_t;

typedef struct _papi_cpu_option {
  int eventset;
  unsigned cpu_num;
} PAPI_cpu_option_t;

typedef struct _papi_multiplex_option {
  int eventset, ns, flags;
} PAPI_multiplex_option_t;

typedef struct _papi_itimer_option {
  int itimer_num, itimer_sig, ns, flags;
} PAPI_itimer_option_t;

typedef struct _papi_addr_range_option {
  int eventset;
  vptr_t start, end;
  int start_off, end_off;
} PAPI_addr_range_option_t;

typedef union {
  PAPI_preload_info_t preload;
  PAPI_debug_option_t debug;
  PAPI_inherit_option_t inherit;
  PAPI_granularity_option_t granularity, defgranularity;
  PAPI_domain_option_t domain, defdomain;
  PAPI_attach_option_t attach;
  PAPI_cpu_option_t cpu;
  PAPI_multiplex_option_t multiplex;
  PAPI_itimer_option_t itimer;
  PAPI_hw_info_t* hw_info;
  PAPI_shlib_info_t* shlib_info;
  PAPI_exe_info_t* exe_info;
  PAPI_component_info_t* cmp_info;
  PAPI_addr_range_option_t addr;
  PAPI_user_defined_events_file_t events_file;
} PAPI_option_t;

/* An option that is one number, such as PAPI_CLOCKRATE, is returned, and `value` may be NULL. */
int PAPI_get_opt(int option, PAPI_option_t* value);
int PAPI_get_cmp_opt(int option, PAPI_option_t* value, int component);
int PAPI_set_opt(int option, PAPI_option_t* value);
/* The defaults for event sets that have no component yet. */
int PAPI_set_domain(int domain);
int PAPI_set_cmp_domain(int domain, int component);
int PAPI_set_granularity(int granularity);
int PAPI_set_cmp_granularity(int granularity, int component);
int PAPI_attach(int set, unsigned long thread);
int PAPI_detach(int set);
int PAPI_multiplex_init(void);
int PAPI_set_multiplex(int set);
/* Returns 1 or 0. */
int PAPI_get_multiplex(int set);

/* Regions. They count PAPI_EVENTS, and at exit a report goes under PAPI_OUTPUT_DIRECTORY. */

int PAPI_hl_region_begin(const char* region);
int PAPI_hl_read(const char* region);
int PAPI_hl_region_end(const char* region);
/* Frees this thread's counters until its next region. */
int PAPI_hl_stop(void);

/* Rates. The first call starts counting; each later one covers the time since the call before. */

int PAPI_flips_rate(int event, float* real_seconds, float* cpu_seconds, long long* instructions,
                    float* mflips);
int PAPI_flops_rate(int event, float* real_seconds, float* cpu_seconds, long long* operations, float* mflops);
int PAPI_ipc(float* real_seconds, float* cpu_seconds, long long* instructions, float* ipc);
int PAPI_epc(int event, float* real_seconds, float* cpu_seconds, long long* reference_cycles,
             long long* cycles, long long* count, float* per_cycle);
int PAPI_rate_stop(void);

/* PAPI 5's counter arrays. Reading and accumulating both go on from zero. */

int PAPI_num_counters(void);
int PAPI_start_counters(int* events, int number);
int PAPI_read_counters(long long* values, int number);
int PAPI_accum_counters(long long* values, int number);
int PAPI_stop_counters(long long* values, int number);
/* The times and the count run from the first call; the rate is since the call before. */
int PAPI_flips(float* real_seconds, float* cpu_seconds, long long* instructions, float* mflips);
int PAPI_flops(float* real_seconds, float* cpu_seconds, long long* operations, float* mflops);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
