const YEAR_MS = 366 * 86_400_000;

/** A wait that another party asked for, kept between none and a year so that it can be passed on in a header. */
export function boundedWait(ms: number): number | undefined {
  return Number.isNaN(ms) ? undefined : Math.min(Math.max(0, ms), YEAR_MS);
}

/** The wait in milliseconds that a `Retry-After` header asks for. It holds a number of seconds or a date. */
export function parseRetryAfter(header: string): number | undefined {
  return boundedWait(/^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now());
}
