// PAPI's device calls, on a made-up topology and a stand-in for NVIDIA's driver.
#include <papi.h>

#include "catkit/tests/harness/sources/gpu/stand_ins.hpp"

namespace catkit::test {
namespace {

std::vector<void*> device_handles(int modifier) {
  std::vector<void*> handles;
  for (void* handle = nullptr; PAPI_enum_dev_type(modifier, &handle) == PAPI_OK;) handles.push_back(handle);
  return handles;
}

template <typename Result = int>
Result type_attribute(void* handle, PAPI_dev_type_attr_e attribute) {
  Result value{};
  EXPECT_EQ(PAPI_get_dev_type_attr(handle, attribute, &value), PAPI_OK);
  return value;
}

template <typename Result = int>
Result device_attribute(void* handle, int id, PAPI_dev_attr_e attribute) {
  Result value{};
  EXPECT_EQ(PAPI_get_dev_attr(handle, id, attribute, &value), PAPI_OK);
  return value;
}

TEST(PapiDevices, DescribeTheCpuAndEachVendorsGpus) {
  auto machine = with_gpus("good,good");
  machine.push_back("HWLOC_XMLFILE=" + source_path("tests/harness/engine/machines/mixed.xml").string());
  if (ran_again_in(machine)) return;
  void* handle = nullptr;
  EXPECT_EQ(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__ALL, &handle), PAPI_ENOINIT);
  ASSERT_EQ(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
  EXPECT_EQ(PAPI_query_named_event("page-faults"), PAPI_OK);
  EXPECT_EQ(read_file("/proc/self/maps").find("libhwloc"), std::string::npos);

  const auto handles = device_handles(PAPI_DEV_TYPE_ENUM__ALL);
  ASSERT_EQ(handles.size(), 3);
  auto* const cpu = handles[0];
  auto* const nvidia = handles[1];
  auto* const amd = handles[2];
  EXPECT_THAT(device_handles(PAPI_DEV_TYPE_ENUM__CPU | PAPI_DEV_TYPE_ENUM__ROCM),
              testing::ElementsAre(cpu, amd));
  EXPECT_EQ(type_attribute(nvidia, PAPI_DEV_TYPE_ATTR__INT_PAPI_ID), PAPI_DEV_TYPE_ID__CUDA);
  EXPECT_EQ(type_attribute(nvidia, PAPI_DEV_TYPE_ATTR__INT_COUNT), 2);
  EXPECT_EQ(type_attribute(amd, PAPI_DEV_TYPE_ATTR__INT_COUNT), 1);

  EXPECT_EQ(device_attribute(cpu, 0, PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT), 2);
  EXPECT_EQ(device_attribute(cpu, 0, PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT), 8);
  EXPECT_EQ(device_attribute(cpu, 0, PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_SIZE), 1280 << 10);
  EXPECT_EQ(device_attribute(cpu, 0, PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_LINE_COUNT), (30 << 20) / 64);
  EXPECT_EQ(device_attribute(cpu, 0, PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_ASSOC), 12);
  // Linux numbers the nodes 0 and 2, but programs index arrays by them.
  EXPECT_EQ(device_attribute(cpu, 5, PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY), 1);
  EXPECT_EQ(device_attribute(cpu, 1, PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE), 32 << 10);
  EXPECT_EQ(device_attribute(cpu, 1, PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA), 4);
  EXPECT_STREQ(device_attribute<const char*>(nvidia, 1, PAPI_DEV_ATTR__CUDA_CHAR_DEVICE_NAME), "Stand-in");
  EXPECT_EQ(device_attribute(nvidia, 1, PAPI_DEV_ATTR__CUDA_UINT_COMP_CAP_MAJOR), 8);
  EXPECT_NE(device_attribute<unsigned long>(nvidia, 0, PAPI_DEV_ATTR__CUDA_ULONG_UID),
            device_attribute<unsigned long>(nvidia, 1, PAPI_DEV_ATTR__CUDA_ULONG_UID));

  int value = 0;
  EXPECT_EQ(PAPI_get_dev_attr(cpu, 2, PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE, &value), PAPI_EINVAL);
  EXPECT_EQ(PAPI_get_dev_attr(nvidia, 2, PAPI_DEV_ATTR__CUDA_UINT_SM_COUNT, &value), PAPI_EINVAL);
  EXPECT_EQ(PAPI_get_dev_attr(&value, 0, PAPI_DEV_ATTR__CPU_UINT_FAMILY, &value), PAPI_EINVAL);
  EXPECT_EQ(PAPI_get_dev_attr(cpu, 0, PAPI_DEV_ATTR__CUDA_UINT_SM_COUNT, &value), PAPI_ENOSUPP);
  EXPECT_EQ(PAPI_get_dev_attr(amd, 0, PAPI_DEV_ATTR__ROCM_UINT_CU_COUNT, &value), PAPI_ENOSUPP);

  int set = PAPI_NULL;
  long long cores = 0;
  PAPI_create_eventset(&set);
  ASSERT_EQ(PAPI_add_named_event(set, "sysdetect:::cores"), PAPI_OK);
  PAPI_start(set);
  EXPECT_EQ(PAPI_stop(set, &cores), PAPI_OK);
  EXPECT_EQ(cores, 6);
}

}  // namespace
}  // namespace catkit::test
