import { randomUUID } from 'node:crypto';
import { asText } from '../../../lib/coerce.ts';
import { isObject, type JsonObject, stringifyJson } from '../../../lib/json.ts';
import { headerText } from '../credentials.ts';
import { ArgumentError, type Body, mediaKind } from './operation.ts';
import { joinApart, pairs } from './styles.ts';

const OCTETS = 'application/octet-stream';

export const BYTES_SCHEMA: JsonObject = { type: 'string', contentEncoding: 'base64' };

/** What a caller gives for a file in a multipart form. */
export const FILE_SCHEMA: JsonObject = {
  type: 'object',
  properties: { filename: { type: 'string' }, content_type: { type: 'string' }, base64: BYTES_SCHEMA },
  required: ['base64'],
  additionalProperties: false,
};

function bytesOf(name: string, value: unknown): Buffer {
  const text = asText(value).replace(/\r?\n/g, '');
  const bytes = Buffer.from(text, 'base64');
  // Node skips what is not base64, which would send other bytes than were meant.
  if (bytes.toString('base64') !== text) throw new ArgumentError(`${name} must be base64, with its padding.`);
  return bytes;
}

function quoted(text: string): string {
  return `"${text.replace(/["\\\r\n]/g, encodeURIComponent)}"`;
}

/** Written here since `FormData` rewrites line breaks, and turns every typed part into a file. */
function multipart(members: [string, unknown][], { fields }: Body): [string, Buffer] {
  const boundary = randomUUID();
  const chunks = members.flatMap(([name, value]) => {
    const { file, contentType } = fields?.get(name) ?? {};
    const declared = contentType && !/[*,]/.test(contentType) ? contentType : undefined;
    const isJson = declared !== undefined && mediaKind(declared) === 'json';
    return (Array.isArray(value) && (file || !isJson) ? value : [value]).flatMap((item: unknown) => {
      const upload = file && isObject(item) ? item : undefined;
      const type = upload?.content_type ?? declared ?? (upload ? OCTETS : isObject(item) && 'application/json');
      const head = [
        `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(name)}`,
        upload ? `; filename=${quoted(asText(upload.filename ?? name))}` : '',
        type ? `\r\nContent-Type: ${headerText(asText(type))}` : '',
      ];
      const content = upload ? bytesOf(name, upload.base64) : Buffer.from(isJson ? stringifyJson(item) : asText(item));
      return [Buffer.from(`${head.join('')}\r\n\r\n`), content, Buffer.from('\r\n')];
    });
  });
  return [`multipart/form-data; boundary=${boundary}`, Buffer.concat([...chunks, Buffer.from(`--${boundary}--\r\n`)])];
}

export function encodeBody(body: Body, value: unknown): [contentType: string, content: string | Buffer] {
  const { contentType, argument = 'The body', fields } = body;
  const kind = mediaKind(contentType);
  if (kind === 'json') return [contentType, stringifyJson(value)];
  if (kind === 'text')
    return [contentType.includes(';') ? contentType : `${contentType}; charset=utf-8`, asText(value)];
  if (kind === 'binary') return [contentType.includes('*') ? OCTETS : contentType, bytesOf(argument, value)];
  if (!isObject(value)) throw new ArgumentError(`${argument} must be an object, since it is sent as a form.`);
  const members = Object.entries(value).filter(([, member]) => member !== null);
  if (kind === 'multipart') return multipart(members, body);
  const written = members.map(([name, member]) => {
    const field = fields?.get(name);
    // An object in a form is JSON, unless the description gives it a style.
    const isJson = isObject(member) && field?.style === undefined && field?.explode === undefined;
    return { name, pairs: pairs(name, isJson ? stringifyJson(member) : member, isJson ? {} : field) };
  });
  return [contentType, joinApart(written, fields?.keys() ?? [])];
}
