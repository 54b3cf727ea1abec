import { z } from 'zod';

function oneOrMore<T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> {
  return z.preprocess((value) => (typeof value === 'string' ? [value] : value), z.array(item).min(1));
}

export interface HostPattern {
  text: string;
  /** Left out: http and https. */
  protocol?: string;
  hostname: string;
  /** Whether it stands for the names below `hostname`, and not for that name itself. */
  subdomains: boolean;
  /** Left out: the scheme's own. */
  port?: number;
}

const HOST_PATTERN = /^(?:(https?:)\/\/)?(\*\.)?([^\s/\\?#@:*%,[\]]+|\[[\da-f:.]+\])(?::(\d{1,5}))?\/?$/i;

const hostPattern = z.string().transform((text, context): HostPattern => {
  const [, protocol, star, host = '', port] = HOST_PATTERN.exec(text) ?? [];
  if (!URL.canParse(`http://${host}:${port ?? 80}`)) {
    context.addIssue('expected a host without a path, such as example.com, *.example.com or https://example.com:8443');
    return z.NEVER;
  }
  return {
    text,
    protocol: protocol?.toLowerCase(),
    hostname: new URL(`http://${host}`).hostname.replace(/\.$/, ''),
    subdomains: star !== undefined,
    port: port === undefined ? undefined : Number(port),
  };
});

const folder = z
  .string()
  .min(1)
  .refine((text) => !/^~(\/|$)/.test(text), 'a ~ is not expanded. Write ${HOME} instead');

const tableName = z.string().regex(/^[^.*]+(\.([^.*]+|\*))?$/, 'expected table, schema.table or schema.*');

/** The option that makes a guard of each kind, and the options that go with it. */
const KINDS = { inside: ['relative_to'], read_only: ['tables'], hosts: [] } as const;

const guard = z
  .strictObject({
    inside: oneOrMore(folder).optional().describe('The folders that a path must stay in.'),
    relative_to: folder.optional().describe('Where the server starts relative paths. Left out, they are refused.'),
    read_only: z
      .enum(['postgres', 'mysql', 'sqlite'])
      .optional()
      .describe('The dialect of a query that may only read.'),
    tables: oneOrMore(tableName).optional().describe('The tables that a query may read. Left out: all.'),
    hosts: oneOrMore(hostPattern).optional().describe('The hosts that a URL may point to.'),
    optional: z.boolean().default(false).describe('Whether a call may leave the argument out.'),
  })
  .superRefine((options, context) => {
    const kinds = Object.keys(KINDS) as (keyof typeof KINDS)[];
    if (kinds.filter((kind) => options[kind]).length !== 1)
      context.addIssue(`expected exactly one of: ${kinds.join(', ')}`);
    for (const kind of kinds) {
      for (const option of KINDS[kind]) {
        if (options[option] && !options[kind])
          context.addIssue({ code: 'custom', path: [option], message: `goes only with ${kind}` });
      }
    }
  });

/** Guards by argument. A key is a name, dotted if it is nested, or several names with commas between them. */
export const guards = z.record(z.string().min(1), guard);

export type GuardConfig = z.output<typeof guard>;
export type SqlDialect = NonNullable<GuardConfig['read_only']>;
