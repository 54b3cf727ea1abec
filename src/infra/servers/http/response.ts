import { STATUS_CODES } from 'node:http';
import { promisify } from 'node:util';
import { brotliDecompress, unzip } from 'node:zlib';
import { getBOMEncoding, normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { messageOf } from '../../../lib/errors.ts';
import { MAX_DEPTH, nestsDeeperThan, parseResult } from '../../../lib/json.ts';
import type { Denial, ToolResult } from '../../../lib/mcp/connection.ts';
import { errorResult, jsonResult, textResult } from '../../../lib/mcp/results.ts';
import { parseRetryAfter } from '../../../lib/retry-after.ts';
import { ServerFault } from '../fault.ts';
import type { ExchangeOptions, HttpResponse } from './exchange.ts';
import { mediaKind } from './operation.ts';

const MAX_ERROR_BYTES = 8192;

export interface ApiResponse extends HttpResponse {
  /** Takes the token that was sent out of the body, once that has been decompressed. */
  withoutToken?: (body: Buffer) => Buffer;
}

export function statusLine(status: number): string {
  return `HTTP ${status} ${STATUS_CODES[status] ?? ''}`.trimEnd();
}

export function faultOf(server: string, response: HttpResponse): ServerFault | undefined {
  const { status } = response;
  const turnedAway = status === 408 || status === 429;
  if (status < 500 && !turnedAway) return undefined;
  return new ServerFault(
    status === 429 ? 'server_busy' : 'server_failed',
    `${server} answered ${statusLine(status)}.`,
    {
      mayHaveRun: !turnedAway,
      transient: status !== 501 && status !== 505,
      retryAfterMs: parseRetryAfter(String(response.headers['retry-after'])),
    },
  );
}

export function denialIn({ status, headers }: HttpResponse, isRepeat: boolean): Denial | undefined {
  return status === 401 || status === 403 ? { status, challenge: headers['www-authenticate'], isRepeat } : undefined;
}

async function decompress({ headers, body }: HttpResponse, maxOutputLength: number): Promise<Buffer> {
  const coding = headers['content-encoding'];
  if (body.length === 0 || !/^(br|deflate|(x-)?gzip)$/.test(coding ?? '')) return body;
  return (coding === 'br' ? promisify(brotliDecompress) : promisify(unzip))(body, { maxOutputLength });
}

/**
 * A byte order mark outranks the label, and a label that names no encoding, such as `binary`, counts as none. Node 20's
 * own decoder would lose the euro sign of windows-1252.
 */
function decode(body: Buffer, contentType: string, fatal: boolean): string {
  const [, charset = ''] = /charset="?([\w-]+)/i.exec(contentType) ?? [];
  return new TextDecoder(getBOMEncoding(body) ?? normalizeEncoding(charset) ?? 'utf-8', { fatal }).decode(body);
}

function parsed(body: Buffer, contentType: string): ToolResult {
  const text = decode(body, contentType, true);
  const value = parseResult(text);
  if (nestsDeeperThan(MAX_DEPTH, value)) throw new Error(`it nests more than ${MAX_DEPTH} deep`);
  return jsonResult(value, text);
}

function successOf(body: Buffer, contentType: string, expectsJson: boolean): ToolResult {
  const kind = mediaKind(contentType);
  if (kind === 'json') return parsed(body, contentType);
  try {
    // Many servers label their JSON wrongly.
    if (expectsJson) return parsed(body, contentType);
  } catch {
    // It is what its label says, and the check of the result notes that.
  }
  if (kind === 'text' || kind === 'form') return textResult(decode(body, contentType, true));
  const [mimeType = ''] = contentType.split(';');
  const [type = ''] = mimeType.split('/');
  const data = body.toString('base64');
  if (type === 'image' || type === 'audio') return { content: [{ type, mimeType, data }] };
  // The request's own URL may hold a key.
  return { content: [{ type: 'resource', resource: { uri: 'urn:taskward:response', mimeType, blob: data } }] };
}

/** A 2xx is the result and a 4xx is the tool's own error. Anything else rejects with a `ServerFault`. */
export async function resultOf(
  response: ApiResponse,
  {
    server,
    maxBytes,
    intake,
    expectsJson,
  }: Pick<ExchangeOptions, 'server' | 'maxBytes' | 'intake'> & { expectsJson: boolean },
): Promise<ToolResult> {
  const fault = faultOf(server, response);
  if (fault) throw fault;
  const { status, headers } = response;
  const contentType = String(headers['content-type'] ?? 'text/plain');
  try {
    const whole = await decompress(response, maxBytes);
    const body = response.withoutToken?.(whole) ?? whole;
    if (status >= 400) {
      const text = decode(body.subarray(0, MAX_ERROR_BYTES), contentType, false);
      return errorResult(
        `${statusLine(status)}\n${text}${body.length > MAX_ERROR_BYTES ? '… (cut short)' : ''}`.trim(),
      );
    }
    await intake.beforeParsing(server, body.length);
    return body.length > 0 ? successOf(body, contentType, expectsJson) : textResult(statusLine(status));
  } catch (error) {
    if (status >= 400) return errorResult(statusLine(status));
    const message = `${server} answered ${statusLine(status)}, but its body cannot be read: ${messageOf(error)}.`;
    throw new ServerFault('invalid_output', message, { mayHaveRun: true, transient: false });
  }
}
