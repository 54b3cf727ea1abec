import { z } from 'zod';
import { scalarText } from './values.ts';

export const headerName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'expected a header name, such as X-Tenant');

// A secret read from a file often ends in a line break.
const headerValue = scalarText.pipe(
  z
    .string()
    .trim()
    .regex(/^[\t -~]*$/, 'expected one line of ASCII text'),
);

export const httpUrl = z
  .url({ protocol: /^https?$/, error: 'expected a URL that starts with http:// or https://' })
  .refine(
    (url) => !/^[^/]*\/\/[^/?#]*@/.test(url),
    'put the user and password in an Authorization header, not the URL',
  );

const oauth = z.strictObject({
  token_url: httpUrl,
  client_id: scalarText,
  client_secret: scalarText,
  scope: z.union([z.string(), z.array(z.string()).transform((scopes) => scopes.join(' '))]).optional(),
  client_auth: z
    .enum(['basic', 'body'])
    .default('basic')
    .describe("Where the client's id and secret go: in a Basic `Authorization` header, or in the form."),
  params: z
    .record(z.string(), scalarText)
    .default({})
    .describe('More fields for the token request, such as `audience` or `resource`.'),
});

/** How Taskward identifies itself to a server. Spread `credentials.shape` into the server's own settings. */
export const credentials = z.strictObject({
  headers: z.record(headerName, headerValue).default({}),
  oauth: oauth.optional(),
  user_header: headerName.optional().describe("The header that tells the server the task's user id."),
});

export type CredentialsConfig = z.output<typeof credentials>;
export type OAuthConfig = z.output<typeof oauth>;
