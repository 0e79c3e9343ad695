// Limits that only a failure reaches, even on a busy machine.
export default {
  test: {
    fileParallelism: false, // the gate runs other suites beside this one
    testTimeout: 120_000,
    hookTimeout: 240_000,
    expect: { poll: { timeout: 30_000 } },
  },
};
