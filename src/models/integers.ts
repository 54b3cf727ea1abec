/**
 * Anthropic and Gemini carry a call's arguments as an object, which their libraries read with `JSON.parse`. An integer
 * that this would round crosses the library as a marked string instead, in both directions.
 */
const MARK = 'taskward-integer-7c1e9b52:';
const STRING_OR_NUMBER = /"(?:[^"\\\n]+|\\.)*"?|[-\d][-+.\deE]*/g;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, 'g');

export function hideIntegers(json: string): string {
  if (!/\d{16}/.test(json)) return json;
  return json.replace(STRING_OR_NUMBER, (token) => (/^-?\d{16,}$/.test(token) ? `"${MARK}${token}"` : token));
}

export function showIntegers(json: string): string {
  return json.replace(MARKED, '$1');
}

/** Holds back the last line of each piece, since a number may be split between two. */
function lineByLine(): TransformStream<string, string> {
  let rest = '';
  return new TransformStream({
    transform(piece, output) {
      const end = piece.lastIndexOf('\n') + 1;
      if (end > 0) output.enqueue(hideIntegers(rest + piece.slice(0, end)));
      rest = end > 0 ? piece.slice(end) : rest + piece;
    },
    flush: (output) => output.enqueue(hideIntegers(rest)),
  });
}

export function keepingIntegers(send: typeof fetch): typeof fetch {
  return async (url, init) => {
    const response = await send(url, { ...init, body: showIntegers(init?.body as string) });
    const body = response.body
      ?.pipeThrough(new TextDecoderStream())
      .pipeThrough(lineByLine())
      .pipeThrough(new TextEncoderStream());
    return new Response(body, response);
  };
}
