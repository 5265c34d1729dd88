# One library stands in for all four of the vendors', under each of their names.
add_library(gpu-stand-in MODULE)
catkit_add_folders(gpu-stand-in stand_in)
set(folder ${PROJECT_BINARY_DIR}/test-bin/gpu-stand-in)
set_target_properties(gpu-stand-in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
target_include_directories(gpu-stand-in PRIVATE ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${folder})
foreach(name libcuda.so.1 libcupti.so.13 libnvidia-ml.so.1 librocm_smi64.so.1)
  file(CREATE_LINK libgpu-stand-in.so ${folder}/${name} SYMBOLIC)
endforeach()

catkit_test(gpu LINK catkit::sources RUNS gpu-stand-in cat-check cat-events cat-fit cat-run cat-stat)

# Only to check catkit's own declarations against.
find_path(CUPTI_INCLUDE_DIR cupti_range_profiler.h HINTS ENV CUDA_HOME /usr/local/cuda
  PATH_SUFFIXES include extras/CUPTI/include)
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(CUPTI_INCLUDE_DIR AND CUDA_INCLUDE_DIR)
  target_include_directories(gpu-tests SYSTEM PRIVATE ${CUPTI_INCLUDE_DIR} ${CUDA_INCLUDE_DIR})
endif()
