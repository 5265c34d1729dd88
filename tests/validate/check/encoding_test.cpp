// The spellings of encodings and modifiers, in the lint and the exports.
#include <fmt/core.h>

#include "catkit/tests/validate/check/checked.hpp"

namespace catkit::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Encoding, IsComparedWithLibpfmsInEachSpelling) {
  // In Intel's manual, conditional branches are event C4 with unit mask 01.
  const auto findings = [](const char* encoding) {
    return check_text(fmt::format("[[pmu]]\nname = 'skx'\nencodings.'BR_INST_RETIRED:COND' = '{}'\n"
                                  "presets.PAPI_BR_CN.formula = 'BR_INST_RETIRED:COND'\n",
                                  encoding),
                      {}, "table.toml")
        .findings();
  };
  EXPECT_THAT(findings("cpu/umask=1,event=0xc4/"), IsEmpty());
  for (const char* wrong :
       {"cpu/event=0xc4,umask=0x10/", "cpu/event=0xc4,umask=1,inv,cmask=1/", "cpu/config=0x1c4,umask=0/"})
    EXPECT_THAT(findings(wrong), ElementsAre("error encoding-mismatch PAPI_BR_CN 4")) << wrong;
  EXPECT_THAT(findings("0x10c4"), ElementsAre("warning encoding-mismatch PAPI_BR_CN 4"));
}

TEST(Encoding, BothModesAreNotTheKernelsAlone) {
  const std::string line = "CPU,skx\nEVENT,mine,DERIVED_SUB,INST_RETIRED:ANY_P:u:k,INST_RETIRED:ANY_P:k";
  EXPECT_THAT(check_text(line).findings(), IsEmpty());
  EXPECT_THAT(check_text(line + ":u").findings(), ElementsAre("error same-encoding-twice mine 2"));
}

TEST(Encoding, NoExportTakesAModifierForAUnitMask) {
  const std::string table =
      "[[pmu]]\nname = 'mine'\npresets.masked.formula = 'LINES_IN:E'\n"
      "presets.modified.formula = 'branches:u'\n";
  for (const auto& [file, kept] : {std::pair{"out.json", "LINES_IN.E"}, {"out.txt", "LINES_IN_E"}}) {
    const auto [text, notes] = converted(table, "in.toml", file);
    EXPECT_THAT(text, HasSubstr(kept));
    EXPECT_THAT(notes, HasSubstr("modified is left out"));
  }
}

}  // namespace
}  // namespace catkit::test
