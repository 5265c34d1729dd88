// The page in a real browser. One test does it all, since starting the browser is the slow part.
#include "catkit/tests/validate/compare/browser.hpp"

#include "catkit/tests/validate/compare/cluster.hpp"

namespace catkit::test {
namespace {

constexpr std::string_view hostile_name =
    R"(</title></script></svg>'"><img src=x onerror=hit=1><script>hit=1</script>&amp;{0})";

void add_hostile_names(MadeUpNode& node) {
  auto& recording = node.recording;
  recording.events[node.column("NOISY_2")].name += hostile_name;
  auto& machine = recording.machine;
  for (auto* text :
       {&recording.pmu, &recording.suite, &machine.host, &machine.cpu_name, &machine.facts["note_a"],
        &recording.versions["linux"], &recording.caveats.emplace_back(), &recording.quantities[0].preset,
        &recording.quantities[0].description, &recording.characteristics[0].row,
        &recording.characteristics[1].title})
    *text += hostile_name;
  for (auto& kernel : recording.kernels) kernel.name += hostile_name;
  recording.characteristics.push_back({"GB/s on one core", std::string(hostile_name), "read", 10});
}

Json events_shown(Browser& browser) {
  return browser.evaluate(
      "[...document.querySelectorAll('.events tbody tr')].filter(row => row.offsetHeight).map(row => "
      "row.cells[0].textContent)");
}

void search_for(Browser& browser, const std::string& words) {
  browser.evaluate(
      "{ const box = [...document.querySelectorAll('input')].pop(); box.focus(); box.select(); }");
  browser.call("Input.insertText", {{"text", words}});
}

Json paper_in(Browser& browser, const char* media, const char* scheme) {
  browser.call(
      "Emulation.setEmulatedMedia",
      {{"media", media}, {"features", Json::array({{{"name", "prefers-color-scheme"}, {"value", scheme}}})}});
  return browser.evaluate("getComputedStyle(document.body).backgroundColor");
}

TEST(InBrowser, SearchesKeepsNamesAsTextAndAsksForNothing) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the plain build makes the same page";
#endif
  if (run_program({"sh", "-c", "command -v chromium"}).status != 0) GTEST_SKIP() << "no chromium on PATH";
  MadeUpCluster cluster(3);
  cluster.nodes[2].scale("DOUBLE_2", 2);
  for (auto& node : cluster.nodes) add_hostile_names(node);
  ASSERT_EQ(cluster.run().status, 1);
  Browser browser;
  browser.open(cluster.page());

  EXPECT_EQ(events_shown(browser).size(), 11);
  search_for(browser, "double_");
  EXPECT_THAT(events_shown(browser), ::testing::UnorderedElementsAre("DOUBLE_1", "DOUBLE_2", "DOUBLE_4"));
  search_for(browser, "INSTRUCTIONS exact");
  EXPECT_EQ(events_shown(browser), Json::array({"EXACT_0"}));
  search_for(browser, "noisy_2<");
  EXPECT_EQ(events_shown(browser), Json::array({"NOISY_2" + std::string(hostile_name)}));

  EXPECT_EQ(browser.evaluate("[document.images.length, document.scripts.length, typeof hit]"),
            Json::array({0, 1, "undefined"}));
  EXPECT_EQ(
      browser.evaluate(
          "[...document.querySelectorAll('svg[role=img]')].filter(plot => plot.clientHeight > 100).length"),
      4);
  EXPECT_EQ(paper_in(browser, "screen", "light"), "rgb(255, 255, 255)");
  EXPECT_NE(paper_in(browser, "screen", "dark"), "rgb(255, 255, 255)");
  EXPECT_EQ(paper_in(browser, "print", "dark"), "rgb(255, 255, 255)");
  EXPECT_THAT(browser.events("Runtime.exceptionThrown"), ::testing::IsEmpty());
  EXPECT_THAT(browser.events("Log.entryAdded"), ::testing::IsEmpty());
  EXPECT_EQ(browser.events("Network.requestWillBeSent").size(), 1) << "the page itself";

  // Were a name ever to slip through as markup, the page's policy would still not run it.
  EXPECT_EQ(browser.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: "
                             "'hit = 1'})); typeof hit"),
            "undefined");
}

}  // namespace
}  // namespace catkit::test
