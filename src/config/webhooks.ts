import { z } from 'zod';
import { httpUrl } from './credentials.ts';

const WEBHOOK_EVENTS = ['approval.opened', 'approval.decided', 'approval.finished', 'run.ended'] as const;

export type WebhookEvent = (typeof WEBHOOK_EVENTS)[number];

/** The least that Standard Webhooks allows. */
const SHORTEST_KEY = 24;

/** Receivers' libraries decode the secret from base64, so any other text would never verify. */
const secret = z
  .string()
  .trim()
  .transform((text) => text.replace(/^whsec_/, ''))
  .refine(
    (text) => z.base64().safeParse(text).success && Buffer.byteLength(text, 'base64') >= SHORTEST_KEY,
    `expected at least ${SHORTEST_KEY} random bytes in base64. Make them with: openssl rand -base64 32`,
  );

const webhook = z
  .strictObject({
    url: httpUrl,
    format: z
      .enum(['json', 'slack'])
      .default('json')
      .describe("`slack` posts a readable notice to one of Slack's incoming webhooks."),
    secret: secret.optional().describe('What messages are signed with. Only `format: slack` can do without.'),
    events: z
      .array(z.enum(WEBHOOK_EVENTS))
      .min(1)
      .default([...WEBHOOK_EVENTS]),
  })
  .refine((given) => given.secret !== undefined || given.format === 'slack', {
    path: ['secret'],
    error: 'required. Make one with: openssl rand -base64 32',
  });

export const webhooks = z.preprocess(
  (value) => value ?? [],
  z
    .array(webhook)
    .refine((list) => new Set(list.map(({ url }) => url)).size === list.length, 'two webhooks have the same url'),
);

export type WebhookConfig = z.output<typeof webhook>;
