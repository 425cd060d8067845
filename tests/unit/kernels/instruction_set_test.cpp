#include "kernels/kernels.h"

#include <cstdlib>

#include "base/error.h"
#include "harness.h"

namespace ferrule::kernels {
namespace {

TEST(InstructionSets, AreFoundByNameInAnyLetterCase) {
  ASSERT_FALSE(available_kernels().empty());
  // Under emulation it is known which set must be among them.
  if (const char* wanted = std::getenv("FERRULE_TEST_ISA")) {  // NOLINT(concurrency-mt-unsafe)
    EXPECT_EQ(kernels_named(wanted).name, wanted);
  }
  for (const Kernels& kernels : available_kernels()) {
    std::string name(kernels.name);
    EXPECT_EQ(&kernels_named(name), &kernels);
    name[0] += 'A' - 'a';
    EXPECT_EQ(&kernels_named(name), &kernels);
  }
}

TEST(InstructionSets, AnUnknownNameIsRefusedWithTheChoices) {
  try {
    kernels_named("mmx");
    FAIL() << "no error";
  } catch (const Error& error) {
    const std::string message = error.what();
    EXPECT_NE(message.find("\"mmx\""), std::string::npos) << message;
    EXPECT_NE(message.find(available_kernels().back().get().name), std::string::npos) << message;
  }
}

}  // namespace
}  // namespace ferrule::kernels
