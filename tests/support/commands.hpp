// Running catkit's commands as users do, here or in the Arm guest, and finding test input.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "catkit/base/file.hpp"
#include "catkit/base/process.hpp"

namespace catkit::test {

using Json = nlohmann::json;

std::filesystem::path source_path(const std::string& relative = "");
std::filesystem::path build_path(const std::string& relative = "");
/// A path in the folder of public test data that lies beside the checkout, if it is there.
std::filesystem::path shared_path(const std::string& relative = "");
/// The arm64 build, or an empty path if none was configured.
std::filesystem::path arm64_build();

/// Runs build/bin/`arguments[0]`, with `environment` ("NAME=value") added.
ProgramResult run_tool(std::vector<std::string> arguments, const std::vector<std::string>& environment = {});

/// Runs a shell script in the guest; `options` are those of scripts/guest.
ProgramResult run_in_guest(const std::string& script, const std::vector<std::string>& options = {});

/// Runs the current test again in a process of its own, behind `command`, which may also set variables as
/// `env` does. True in the first process, and false in that one.
bool ran_again_in(std::vector<std::string> command);

/// The JSON document on standard output. Throws, showing both streams, if there is none.
Json json_of(const ProgramResult& result);

}  // namespace catkit::test

#define SKIP_WITHOUT_SHARED()                                  \
  if (!std::filesystem::exists(::catkit::test::shared_path())) \
  GTEST_SKIP() << "no ../shared beside the checkout"

#define SKIP_WITHOUT_GUEST() \
  if (::catkit::test::arm64_build().empty()) GTEST_SKIP() << "CATKIT_ARM64_BUILD is not set"
