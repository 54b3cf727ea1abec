/** Groups items, in order, so that each group's sizes add up to at most `maxSize`. A larger item stands alone. */
export function* batches<T>(
  items: Iterable<T>,
  maxSize: number,
  sizeOf: (item: T) => number = () => 1,
): Generator<T[]> {
  let batch: T[] = [];
  let total = 0;
  for (const item of items) {
    const size = sizeOf(item);
    if (batch.length > 0 && total + size > maxSize) {
      yield batch;
      batch = [];
      total = 0;
    }
    batch.push(item);
    total += size;
  }
  if (batch.length > 0) yield batch;
}
