import { isNumber } from 'lossless-json';
import { exactNumber } from '../../lib/exact-numbers.ts';

/**
 * Anthropic and Gemini carry a call's arguments as an object, which their libraries read with `JSON.parse`. A number
 * that this would round crosses the library as a marked string instead, in both directions.
 */
const MARK = 'taskward-number-7c1e9b52:';
const STRING_OR_NUMBER = /"(?:[^"\\\n]+|\\.)*"?|[-\d][-+.\deE]*/g;
const MARKED = new RegExp(`"${MARK}([-+.\\deE]+)"`, 'g');

function wouldChange(token: string): boolean {
  return isNumber(token) && typeof exactNumber(token) !== 'number';
}

export function hideLongNumbers(json: string): string {
  if (!/[\d.]{16}|[eE][-+]?\d{3}/.test(json)) return json;
  return json.replace(STRING_OR_NUMBER, (token) => (wouldChange(token) ? `"${MARK}${token}"` : token));
}

export function showLongNumbers(json: string): string {
  return json.replace(MARKED, '$1');
}

/** Holds back the last line of each piece, since a number may be split between two. */
async function* hidingLineByLine(body: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  const decoder = new TextDecoder();
  let rest = '';
  for await (const chunk of body) {
    const piece = decoder.decode(chunk, { stream: true });
    const end = piece.lastIndexOf('\n') + 1;
    if (end > 0) yield Buffer.from(hideLongNumbers(rest + piece.slice(0, end)));
    rest = end > 0 ? piece.slice(end) : rest + piece;
  }
  yield Buffer.from(hideLongNumbers(rest + decoder.decode()));
}

export function keepingLongNumbers(send: typeof fetch): typeof fetch {
  return async (url, init) => {
    const response = await send(url, { ...init, body: showLongNumbers(init?.body as string) });
    return new Response(response.body && ReadableStream.from(hidingLineByLine(response.body)), response);
  };
}
