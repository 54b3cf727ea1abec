// Loaded into a replica, so that a benchmark can tell what it holds from garbage that it has yet to collect.
process.on('SIGUSR2', () => {
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  console.log(`It holds ${heapUsed + external} bytes.`);
});
