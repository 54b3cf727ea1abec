import { z } from 'zod';
import { timeout } from './values.ts';

export const mcpSettings = z.strictObject({
  keep_alive: timeout
    .prefault('15s')
    .describe('How often a quiet stream gets a comment, so that proxies keep it open.'),
  search_above: z
    .int()
    .min(0)
    .optional()
    .describe('A client that may use more tools than this sees a search tool and a call tool in their place.'),
});
