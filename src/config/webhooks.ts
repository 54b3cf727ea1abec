import { z } from 'zod';
import { httpUrl } from './credentials.ts';

export const WEBHOOK_EVENTS = ['approval.opened', 'approval.decided', 'run.ended'] as const;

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

const webhook = z.strictObject({
  url: httpUrl,
  secret,
  events: z
    .array(z.enum(WEBHOOK_EVENTS))
    .min(1)
    .default([...WEBHOOK_EVENTS]),
});

export const webhooks = z.preprocess(
  (value) => value ?? [],
  z
    .array(webhook)
    .refine((list) => new Set(list.map(({ url }) => url)).size === list.length, 'two webhooks have the same url'),
);

export type WebhookConfig = z.output<typeof webhook>;
