// Limits that only a failure reaches, even on a busy machine.
export default {
  test: { testTimeout: 120_000, hookTimeout: 240_000, expect: { poll: { timeout: 30_000 } } },
};
