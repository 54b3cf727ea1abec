import { sql } from 'kysely';

/** The most that one page of events holds. An event that is larger has a page to itself. */
export const PAGE = { rows: 1000, bytes: 2 * 2 ** 20 };

/** Both databases answer this without reading the payload. */
export const PAYLOAD_BYTES = sql<number>`coalesce(octet_length(payload), 0)`.as('bytes');

/** The size of one event's payload, with its place in a journal or among the claims of a name. */
export interface EventSize {
  position: number;
  bytes: number;
}

/** Consecutive events that are read together. */
export interface Page {
  /** The position of its last event. */
  last: number;
  rows: number;
  bytes: number;
}

export function splitIntoPages(sizes: EventSize[]): Page[] {
  const pages: Page[] = [];
  for (const { position, bytes } of sizes) {
    const page = pages.at(-1);
    if (page && page.bytes + bytes <= PAGE.bytes) {
      page.last = position;
      page.rows++;
      page.bytes += bytes;
    } else pages.push({ last: position, rows: 1, bytes });
  }
  return pages;
}
