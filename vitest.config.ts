import { configDefaults, defineConfig, type TestUserConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";
import { skipsReporter } from "./test/support/skips.ts";

const TIERS: Record<string, TestUserConfig> = {
  // These need only Node. They share their modules, since loading those for each file takes as long as the tests.
  unit: { include: ["src/**/*.test.ts"], isolate: false },
  // These need a Temporal server, and the package in packages/temporal.
  cluster: { include: ["test/cluster/*.{cluster,test}.ts"] },
};

/** Files go by their size, and the one that takes longest is small. Begun last, it would run alone. */
class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isLong = ({ moduleId }: TestSpecification): number => Number(moduleId.endsWith("loop-kills.test.ts"));
    return (await super.sort(files)).toSorted((a, b) => isLong(b) - isLong(a));
  }
}

export default defineConfig(({ mode }) => ({
  test: {
    include: ["src/**/*.test.ts", "test/**/*.test.ts"],
    setupFiles: ["test/support/setup.ts"],
    reporters: [...configDefaults.reporters, skipsReporter],
    testTimeout: 180_000,
    hookTimeout: 60_000,
    maxWorkers: 2,
    sequence: { sequencer: LongestFirst },
    ...TIERS[mode],
  },
}));
