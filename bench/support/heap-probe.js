// Loaded into a replica, so that a benchmark can measure its live heap without the uncollected garbage.
process.on('SIGUSR2', () => {
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  console.log(`It holds ${heapUsed + external} bytes.`);
});
