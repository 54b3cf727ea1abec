/**
 * For a list of problems that is worked out again and again. The returned function takes the current list, and reports
 * each item that the previous list did not have. A problem that goes away and comes back is reported again.
 */
export function reportNew<T = string>(
  report: (item: T) => void,
  keyOf: (item: T) => string = String,
): (items: readonly T[]) => void {
  let previous = new Set<string>();
  return (items) => {
    for (const item of items) if (!previous.has(keyOf(item))) report(item);
    previous = new Set(items.map(keyOf));
  };
}
